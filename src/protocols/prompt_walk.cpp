#include "protocols/prompt_walk.h"

#include <algorithm>

// The recursion is bounded by the depth that a JsonTree allows.
// NOLINTBEGIN(misc-no-recursion)
namespace weir {
namespace {

// A type or key that is longer than this is none of a protocol's own, so it counts as text.
constexpr std::size_t kSyntaxBytesMax = 48;

Media::Detail detail_of(const Json& detail) {
  const std::string name = detail.text();
  if (name == "low") return Media::Detail::low;
  if (name == "high") return Media::Detail::high;
  return name == "original" ? Media::Detail::original : Media::Detail::automatic;
}

// A member that tells the provider how to read a block, and that the model never sees.
bool is_label(const Json& member) {
  const std::string_view key = member.key();
  return member.raw().size() <= kSyntaxBytesMax &&
         (key == "type" || key == "detail" || key == "media_type" || key == "format");
}

}  // namespace

void PromptWalk::walk(const Json& content) {
  if (content.is_string()) {
    on_text(content);
  } else if (content.is_array()) {
    for (const Json& each : content) walk(each);
  } else if (content.is_object()) {
    std::string buffer;
    walk_members(content, walk_media(content, find_(content, "type").text(buffer)));
  } else if (content.is_set()) {
    on_structure(content, Json::absent());
  }
}

const Json& PromptWalk::walk_media(const Json& block, std::string_view type) {
  if (type.empty() && block["role"].exists()) return Json::absent();
  for (const MediaShape& shape : format_.media) {
    // vLLM lets a part leave out a type that its member's name implies.
    const bool is_implied =
        type.empty() && shape.type == shape.path[0] && block[shape.type].is_set();
    if (shape.type == type || is_implied) return walk_shape(block, shape);
  }
  return Json::absent();
}

const Json& PromptWalk::walk_shape(const Json& block, const MediaShape& shape) {
  const Json* holder = &block;
  const Json* payload = &find_(block, shape.path[0]);
  for (const std::string_view name : std::span{shape.path}.subspan(1)) {
    if (name.empty() || !payload->is_object()) break;
    holder = payload;
    payload = &find_(*holder, name);
  }

  if (holder->key() == "source") {  // Anthropic's documents may be plain text, or more blocks.
    const std::string source_type = find_(*holder, "type").text();
    if (source_type == "text" || source_type == "content") {
      walk_members(*holder, Json::absent());
      return *holder;
    }
  }

  std::string buffer;
  const std::optional<InlineData> data = InlineData::of(payload->text(buffer));
  if (shape.kind == Media::Kind::file && data && data->is_text_file()) {
    on_text_file(*data);
  } else if (data || shape.kind != Media::Kind::encrypted) {
    on_media({shape.kind, detail_of(find_(*holder, "detail")), data},
             data ? payload->raw().size() - 2 : 0);
  }
  const Json& done = data ? *payload : Json::absent();
  if (holder == &block || shape.kind == Media::Kind::encrypted) return done;
  walk_members(*holder, done);
  return *holder;
}

void PromptWalk::walk_members(const Json& block, const Json& done) {
  for (const Json& member : block) {
    const std::string_view key = member.key();
    if (&member == &done || !member.is_set() || is_label(member)) continue;
    if (member.is_string() && key.size() <= kSyntaxBytesMax) {
      on_text(member);
    } else if (key == "cache_control" || key == "prompt_cache_breakpoint") {
      on_cache_marker(member);
    } else if (std::ranges::find(format_.nests, key) != format_.nests.end() &&
               (member.is_array() || member["type"].is_string())) {
      walk(member);
    } else if (key == "variables" && block["id"].is_string()) {  // Of a stored template.
      for (const Json& variable : member) walk(variable);
    } else {
      on_structure(member, done);
    }
  }
}

}  // namespace weir
// NOLINTEND(misc-no-recursion)
