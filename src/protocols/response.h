#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/protocol.h"
#include "core/units.h"
#include "http/sse.h"
#include "protocols/output_tally.h"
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
    error,       // The provider's. It ends a stream, and is passed on: see restated_error().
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
  [[nodiscard]] const std::optional<TokenUsage>& usage() const { return usage_; }
  // Whether that usage covers all the output seen. Anthropic's first report does not.
  [[nodiscard]] bool usage_is_current() const { return usage_ && usage_is_current_; }
  // If not empty, the call is priced from these, and usage() is their sum.
  [[nodiscard]] std::span<const SideUsage> iterations() const { return iterations_; }
  // The tokens of the text, reasoning and tool calls seen so far. The text of a whole response is
  // looked at only if it reports no usage.
  [[nodiscard]] std::int64_t count_output() const { return output_.count(); }
  // The hosted searches seen so far, for when there is no current usage to report them.
  [[nodiscard]] std::int64_t count_searches() const { return searches_; }
  // For a stream that stopped with no `end`: the event that closes it, if the response was complete
  // all the same. Empty if it was cut short. `cleanly` is whether the connection ended well.
  [[nodiscard]] virtual std::string_view closing_event(bool cleanly) const = 0;
  // After an `error` event that the protocol's clients would miss or misread: the event to send in
  // its place, which quotes the provider. Empty if the provider's own will do.
  [[nodiscard]] const std::string& restated_error() const { return restated_error_; }

  [[nodiscard]] const std::string& id() const { return id_; }
  // Those of a Responses call's output, once it has ended.
  [[nodiscard]] std::span<const std::string> item_ids() const { return item_ids_; }
  [[nodiscard]] const std::string& service_tier() const { return service_tier_; }
  [[nodiscard]] bool fast() const { return fast_; }
  [[nodiscard]] bool us_only() const { return us_only_; }
  [[nodiscard]] bool was_cut_at_cap() const { return was_cut_at_cap_; }
  [[nodiscard]] bool was_cancelled() const { return was_cancelled_; }  // A background response.

 protected:
  explicit Response(Vocabulary vocabulary) : output_{vocabulary} {}

  std::optional<TokenUsage> usage_;
  std::vector<SideUsage> iterations_;
  OutputTally output_;
  std::int64_t searches_ = 0;
  std::string restated_error_;
  std::string id_;
  std::vector<std::string> item_ids_;
  std::string service_tier_;
  bool usage_is_current_ = false;
  bool fast_ = false;
  bool us_only_ = false;
  bool was_cut_at_cap_ = false;
  bool was_cancelled_ = false;
};

}  // namespace weir
