#include "protocols/prompt_survey.h"

namespace weir {

void PromptSurvey::add(PromptPart::Kind kind, const Json& value) {
  if (!value.is_set() && kind != PromptPart::Kind::message) return;
  request_.layout.parts.push_back({.kind = kind, .raw = value.raw()});
  if (kind == PromptPart::Kind::message) note_message(value);
  if (kind == PromptPart::Kind::message || kind == PromptPart::Kind::system) walk(value);
}

void PromptSurvey::note_message(const Json& message) {
  if (message.is_string()) return;
  std::string role_buffer;
  std::string type_buffer;
  const bool has_items = request_.protocol == Protocol::responses;
  const Json& role = find_(message, "role");
  const std::string_view name = role.text(role_buffer);
  const std::string_view type = has_items ? find_(message, "type").text(type_buffer) : "";
  request_.layout.parts.back().speaker = speaker_of(message, name, type);
  request_.layout.has_reply |= name == "assistant";
  if (!has_items) return;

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
