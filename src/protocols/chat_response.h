#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/units.h"
#include "tokens/tokenizer.h"

namespace weir {

// What a chat response, whole or streamed, says that it cost.
class ChatResponse {
 public:
  enum class Part : std::uint8_t {
    content,
    only_usage,  // The chunk that stream_options.include_usage adds.
    error,
    not_json,
  };

  explicit ChatResponse(Vocabulary vocabulary) : vocabulary_{vocabulary} {}

  // http::kBodyPadding readable bytes must follow the body.
  Part read_whole(std::string_view body) { return read(body); }
  // The data of one event, other than [DONE].
  Part read_chunk(std::string_view data);

  // The last usage reported, if it made sense. Some servers send a running one on every chunk.
  [[nodiscard]] const std::optional<TokenUsage>& usage() const { return usage_; }
  // Whether that usage covers all the output seen.
  [[nodiscard]] bool usage_is_current() const { return usage_ && !output_since_usage_; }
  // The tokens of the text, reasoning and tool calls seen so far.
  [[nodiscard]] std::int64_t count_output() const;
  [[nodiscard]] bool has_finish_reason() const { return has_finish_reason_; }
  [[nodiscard]] const std::string& id() const { return id_; }
  [[nodiscard]] const std::string& service_tier() const { return service_tier_; }

 private:
  class Reader;
  Part read(std::string_view padded);

  Vocabulary vocabulary_;
  std::optional<TokenUsage> usage_;
  bool output_since_usage_ = false;
  bool has_finish_reason_ = false;
  std::string uncounted_output_;
  std::int64_t counted_output_ = 0;
  std::string id_;
  std::string service_tier_;
};

}  // namespace weir
