#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "core/protocol.h"
#include "protocols/media.h"

// How each protocol's requests are laid out, as data.
namespace weir {

// What a top-level member means to weir.
enum class Meaning : std::uint8_t {
  model,
  other_models,
  stream,
  stream_options,
  cap,
  ignorable_cap,
  choices,
  thinking,
  prediction,

  messages,
  input,  // Messages or one text.
  system,
  tools,
  schema,
  prompts,
  suffix,

  user,
  safety_identifier,
  metadata,
  litellm_metadata,

  tier,
  speed,
  geography,
  audio,
  search_options,
  tool_calls_max,
  caching,

  previous_response,
  conversation,
  thread,
  background,
  store,
};

// What a call costs, or who pays, depends on these.
struct MeteredField {
  std::string_view name;
  Meaning meaning;
  bool required = false;
};

// A content block that carries media.
struct MediaShape {
  std::string_view type;
  Media::Kind kind;
  // The members that lead to its data or link. A string on the way ends the path.
  std::array<std::string_view, 3> path;
};

struct RequestFormat {
  std::span<const MeteredField> fields;  // At most 64.
  std::span<const MediaShape> media;
  // Members of a message or block that hold more blocks. Media are found nowhere else.
  std::span<const std::string_view> nests;
  std::string_view messages_field;  // Empty: it has no conversation.
  std::string_view cap_field;       // Empty: it has no output. Chat's depends on the provider.
  std::int64_t cap_min = 1;         // The least that weir may lower a cap to.
  bool usage_is_optional = false;   // A stream reports usage only if stream_options asks.
};

const RequestFormat& format_of(Protocol protocol);

}  // namespace weir
