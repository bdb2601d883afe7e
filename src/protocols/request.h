#pragma once

#include <absl/container/inlined_vector.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/protocol.h"
#include "core/result.h"
#include "core/text.h"
#include "protocols/model_traits.h"
#include "protocols/speaker.h"

namespace weir {

// A member that limits the output.
struct Cap {
  enum class Kind : std::uint8_t {
    own,        // One of the protocol's.
    ignorable,  // One that only some servers obey.
    fallback,   // Of an attempt on another model.
    advisor,    // Of output that comes on top of the call's own.
  };

  Kind kind = Kind::own;
  std::string_view field;              // Its proper name.
  std::string_view name;               // As written, with its quotes. Only at the top level.
  std::string_view value;              // As written.
  std::optional<std::int64_t> tokens;  // Empty: it is null.
};

// Anthropic's `thinking` with a budget, which must stay below the cap.
struct ThinkingBudget {
  std::string_view object;  // As written.
  std::string_view value;
  std::int64_t tokens = 0;
};

// A stretch of the body that is input, and whose count is remembered as one.
struct PromptPart {
  enum class Kind : std::uint8_t {
    message,  // An element of `messages` or `input`, or all of `input` if that is a string.
    system,
    tools,
    schema,   // Other JSON that the model is shown.
    prompts,  // Texts or token ids, with no overhead.
    suffix,   // Text that goes with each prompt.
  };

  Kind kind = Kind::message;
  Speaker speaker = Speaker::user;
  std::uint32_t media_bytes = 0;  // How much of it is base64 that is not text.
  std::string_view raw;
};

struct Attachment {
  std::size_t part = 0;  // Its index in Layout::parts.
  Media media;
};

// Where things are in a body, so that counting and editing need not parse it again.
struct Layout {
  std::string_view model;           // As written, like the next two.
  std::string_view stream_options;  // Empty if absent.
  std::string_view include_usage;
  absl::InlinedVector<Cap, 1> caps;
  std::vector<ThinkingBudget> budgets;
  absl::InlinedVector<PromptPart, 4> parts;  // In the order written.
  std::vector<Attachment> attachments;
  std::int64_t prompts = 1;
  std::int64_t builtin_tools = 0;  // Those whose definition the provider supplies.
  bool has_tools = false;
  bool has_reply = false;     // One of its messages is the model's.
  bool sets_caching = false;  // It has a cache marker, key or option.
};

// What weir needs to know of a model call's body. Views point into that body.
struct Request {
  Protocol protocol = Protocol::chat;
  std::string_view body;
  std::string model;
  // Models that the body could have the provider run besides: fallbacks, an advisor.
  std::vector<std::string> other_models;
  bool stream = false;
  bool wants_usage = false;  // Whether the caller is to see a chunk that only reports usage.
  std::int64_t choices = 1;  // How many outputs the cap applies to, each; 0 for embeddings.
  std::int64_t cap_min = 1;  // The protocol's minimum, or just above the thinking budget.
  // Output that is billed on top of the cap: a prediction that is rejected, an advisor's answers.
  std::int64_t extra_output = 0;
  std::string customer;
  std::string session;  // If the body names one.

  // What moves the price.
  std::string service_tier;
  bool has_audio = false;
  bool fast = false;              // Anthropic's speed.
  bool us_only = false;           // Anthropic's inference_geo.
  bool caches_for_hour = false;   // A cache marker has a ttl of an hour.
  std::int64_t searches_max = 0;  // Hosted searches that it allows, as far as it shows.

  // Of the Responses protocol. Anthropic's threads set previous_response_id and store too.
  std::string previous_response_id;
  std::string conversation;
  std::vector<std::string> item_references;  // Stored items that the input names by id.
  bool background = false;
  bool store = false;

  bool counts_only = false;
  Layout layout;

  // The largest cap, unless the only ones given are ones that a server may ignore.
  [[nodiscard]] std::optional<std::int64_t> cap() const;
};

// Checks the whole body, and refuses one that two parsers could read differently.
// http::kBodyPadding readable bytes must follow it. `counts_only` is for the routes that count
// tokens, whose bodies need no cap.
Result<Request> read_request(Protocol protocol, std::string_view body, bool counts_only = false);

// Never below the input's tokens as far as the body shows them, and found without counting text.
std::int64_t bound_input(const Request& request, const ModelTraits& model);

// The input's tokens. Long messages are remembered by hash, so a conversation's earlier turns are
// counted once. Thread-safe.
std::int64_t count_input(const Request& request, const ModelTraits& model);
// The same, unless that means counting more than this many bytes of text not seen before.
std::optional<std::int64_t> count_input_within(const Request& request, const ModelTraits& model,
                                               std::size_t new_bytes_max);
// The tokens of each of the layout's parts, and last those that belong to no part.
std::vector<std::int64_t> count_parts(const Request& request, const ModelTraits& model);

}  // namespace weir
