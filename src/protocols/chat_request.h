#pragma once

#include <absl/container/inlined_vector.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/result.h"
#include "tokens/tokenizer.h"

namespace weir {

inline constexpr std::size_t kLabelBytesMax = 256;  // Of a model, customer or session.

// What weir needs to know of a /v1/chat/completions body. Views point into that body.
struct ChatRequest {
  struct Cap {
    std::string_view field;   // Its proper name.
    std::string_view name;    // As written, with its quotes.
    std::string_view value;   // As written.
    std::int64_t tokens = 0;  // 0: it is null.
  };

  std::string_view body;
  std::string model;
  std::string_view model_value;  // As written.
  bool stream = false;
  bool wants_usage = false;
  std::string_view stream_options;  // Its first token, "{" or "null", if it is present.
  std::string_view include_usage;   // That member's value, as written.
  absl::InlinedVector<Cap, 2> caps;
  std::int64_t choices = 1;
  std::string service_tier;
  std::string customer;
  bool has_audio = false;
  std::int64_t input_bound = 0;  // Text never has more tokens than bytes.

  // The largest cap, unless the only ones given are ones that a server may ignore.
  [[nodiscard]] std::optional<std::int64_t> cap() const;
};

// Checks the whole body, and refuses one that two parsers could read differently.
// http::kBodyPadding readable bytes must follow it.
Result<ChatRequest> read_chat_request(std::string_view body);

// The prompt's tokens, with OpenAI's overhead for each message, for a body that was read.
std::int64_t count_chat_input(std::string_view body, Vocabulary vocabulary);

}  // namespace weir
