#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "core/protocol.h"
#include "core/units.h"
#include "http/sse.h"
#include "tokens/tokenizer.h"

namespace weir {

// What a response, whole or streamed, says that it cost.
class Response {
 public:
  enum class Part : std::uint8_t {
    content,
    only_usage,  // The chunk that stream_options.include_usage adds.
    end,         // The event that completes a stream, which waits for the charge to be durable.
    pending,     // A whole response whose work goes on in the background.
    error,       // In the protocol's own shape, so it can be passed on. It ends a stream.
    malformed,
  };

  // Use of a model other than the call's own: an advisor's, a fallback's.
  struct SideUsage {
    std::string model;  // The provider's name. Empty: the call's model.
    TokenUsage usage;
  };

  static std::unique_ptr<Response> make(Protocol protocol, Vocabulary vocabulary);
  virtual ~Response() = default;

  // http::kBodyPadding readable bytes must follow the body.
  virtual Part read_whole(std::string_view body) = 0;
  virtual Part read_event(const http::SseEvent& event) = 0;

  // The last usage reported, if it made sense. Input includes what was cached.
  [[nodiscard]] const std::optional<TokenUsage>& usage() const;
  // Whether that usage covers all the output seen. Anthropic's first report does not.
  [[nodiscard]] bool usage_is_current() const;
  // If not empty, the call is priced from these, and usage() is their sum.
  [[nodiscard]] std::span<const SideUsage> iterations() const;
  // The tokens of the text, reasoning and tool calls seen so far.
  [[nodiscard]] std::int64_t count_output() const;
  // For a stream that stopped with no `end`: the event that closes it, if the response was complete
  // all the same. Empty if it was cut short. `cleanly` is whether the connection ended well.
  [[nodiscard]] virtual std::string_view closing_event(bool cleanly) const = 0;

  [[nodiscard]] const std::string& id() const;
  [[nodiscard]] const std::string& service_tier() const;
  [[nodiscard]] bool fast() const;
  [[nodiscard]] bool us_only() const;
  [[nodiscard]] bool was_cancelled() const;  // A background response.
};

}  // namespace weir
