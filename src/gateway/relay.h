#pragma once

#include <functional>
#include <optional>

#include "gateway/replays.h"
#include "http/client.h"
#include "http/sse.h"
#include "ledger/entry.h"
#include "protocols/response.h"
#include "routing/target.h"
#include "routing/trouble.h"

namespace weir {

// Carries one call to a provider and its response back, all but the end: that waits until the
// charge is durable.
class Relay {
 public:
  struct Options {
    Protocol protocol = Protocol::chat;
    bool stream = false;
    // For a route that runs no model: any body is passed on, and it need report no usage.
    bool is_unmetered = false;
    bool show_usage_chunk = false;
    std::string_view anthropic_beta;  // One that weir's own changes to the body need.
    std::optional<Micros> time_left;  // Until the total timeout.
    // If set, the response is also put here, and the call runs to its end though the caller leaves.
    Recording* recording = nullptr;
    // If set, awaited as soon as a response has an id, before the caller can learn it. The call is
    // not cancelled until then, since its work would go on unseen.
    std::function<Task<Result<>>(const Relay&)> on_id;
  };

  Relay(http::Exchange& exchange, const Target& target, Options options);

  // Sends the request and reads the whole response, or a stream's first event. True if a stream
  // follows, for pump().
  Task<bool> open(std::string_view method, const http::Endpoint* endpoint,
                  std::span<const std::string_view> body);
  Task<> pump(const http::HeaderLines& headers);
  void caller_left();

  // Once open() or pump() is done.
  [[nodiscard]] Outcome outcome() const { return outcome_; }
  [[nodiscard]] const Response& response() const { return *response_; }
  // Whether the provider has said how the response ended, be it in failure.
  [[nodiscard]] bool is_concluded() const { return is_concluded_; }
  // Whether the provider may have worked on it, and so may bill for it.
  [[nodiscard]] bool reached_model() const { return reached_model_; }

  // `none` once the caller may have seen any of the response.
  [[nodiscard]] Trouble trouble() const;
  // Set if the gateway itself lacked the means to make the call.
  [[nodiscard]] const Error* shortage() const;
  [[nodiscard]] bool has_events() const { return has_events_; }
  [[nodiscard]] const Target& target() const { return target_; }
  [[nodiscard]] const http::Headers& provider_headers() const { return call_->headers(); }
  // 0 if there was no answer.
  [[nodiscard]] int provider_status() const { return call_ ? call_->status() : 0; }
  // Its message may quote the provider, and so the prompt.
  [[nodiscard]] const std::optional<Error>& error() const { return error_; }

  // Stops the provider's work on an attempt that has failed. finish() can still report it.
  void abandon() { call_->cancel(); }
  // Replaces the end of the response with an error.
  void fail(Error error);
  Task<> finish(http::HeaderLines headers, std::string_view request_id);

 private:
  Task<> read_whole();
  void accept_refusal(std::string_view body);
  void pass_on_failure(std::string_view body);
  void begin_stream(const http::HeaderLines& headers);
  Task<> read_events();
  bool take_events(std::string_view bytes);
  bool take_event(const http::SseEvent& event);
  void take_end(std::string_view event);
  void end_stream(const Result<std::string_view>& last_read);
  Task<bool> announce_id();
  Task<> free_connection();
  [[nodiscard]] std::string without_provider_key(std::string_view text) const;

  http::Exchange& exchange_;
  const Target& target_;
  Options options_;
  std::unique_ptr<http::ClientCall> call_;
  std::unique_ptr<Response> response_;
  http::SseReader events_;

  Outcome outcome_ = Outcome::provider_error;
  bool reached_model_ = false;
  bool is_streaming_ = false;
  bool is_concluded_ = false;
  bool is_open_ = true;  // Whether more events may come.
  bool has_events_ = false;
  bool has_begun_ = false;  // To answer the caller.
  bool is_out_of_time_ = false;
  Trouble trouble_ = Trouble::failed;
  std::unique_ptr<Timer> deadline_;
  std::optional<Error> error_;                    // Weir's own, in place of what the provider sent.
  std::string_view whole_;                        // The body of a response that is not a stream.
  std::string unsent_;                            // Events, or the text behind whole_.
  std::size_t end_event_at_ = std::string::npos;  // In unsent_.
};

}  // namespace weir
