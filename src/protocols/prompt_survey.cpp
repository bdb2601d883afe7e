#include "protocols/prompt_survey.h"

namespace weir {

void PromptSurvey::add(PromptPart::Kind kind, const Json& value) {
  if (!value.is_set() && kind != PromptPart::Kind::message) return;
  request_.layout.parts.push_back({.kind = kind, .raw = value.raw()});
  if (kind == PromptPart::Kind::message) note_message(value);
  if (kind == PromptPart::Kind::message || kind == PromptPart::Kind::system) walk(value);
}

void PromptSurvey::note_message(const Json& message) {
  std::string buffer;
  const Json& role = find_(message, "role");
  request_.layout.has_reply |= role.text(buffer) == "assistant";
  if (request_.protocol != Protocol::responses) return;

  const std::string_view type = find_(message, "type").text(buffer);
  request_.layout.has_reply |= type.ends_with("_call");
  if (type == "item_reference" || (type.empty() && !role.is_set())) {
    const Json& id = find_(message, "id");
    if (id.is_string()) request_.item_references.push_back(id.text());
  }
}

void PromptSurvey::on_media(const Found& found, std::size_t base64_bytes) {
  Layout& layout = request_.layout;
  Media media = measure_media(found.kind, found.data);
  media.detail = found.detail;
  layout.attachments.push_back({layout.parts.size() - 1, media});
  layout.parts.back().media_bytes += base64_bytes;
  request_.has_audio |= found.kind == Media::Kind::audio;
}

void PromptSurvey::on_cache_marker(const Json& marker) {
  if (!marker.is_set()) return;
  request_.layout.sets_caching = true;
  request_.caches_for_hour |= find_(marker, "ttl").text() == "1h";
}

}  // namespace weir
