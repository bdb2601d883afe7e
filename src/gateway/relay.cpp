#include "gateway/relay.h"

#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include "core/log.h"
#include "protocols/errors.h"

namespace weir {
namespace {

constexpr std::size_t kResponseBytesMax = std::size_t{64} << 20U;
constexpr std::size_t kEventBytesMax = std::size_t{16} << 20U;
// Shorter ones are placeholders such as "none", which an error may hold as a plain word.
constexpr std::size_t kSecretKeyBytesMin = 8;
constexpr Micros kLastChunkWait = std::chrono::milliseconds{250};

Error upstream_fault(std::string message) { return {Cause::upstream_failed, std::move(message)}; }

bool is_success(int status) { return status >= 200 && status < 300; }

// The caller can do nothing about these, and would take them for its own key's or quota's.
bool is_account_fault(int status, std::string_view body) {
  return (status >= 401 && status <= 403) || status == 407 ||
         (status == 429 && body.find("insufficient_quota") != std::string_view::npos);
}

}  // namespace

Relay::Relay(http::Exchange& exchange, const Target& target, Options options)
    : exchange_{exchange},
      target_{target},
      options_{options},
      call_{target.make_call()},
      response_{target.vocabulary.vocabulary} {}

void Relay::caller_left() {
  if (options_.recording == nullptr) call_->cancel();
}

void Relay::fail(Error error) {
  outcome_ = error.cause == Cause::caller_left ? Outcome::caller_left : Outcome::provider_error;
  error_ = std::move(error);
}

Task<bool> Relay::open(std::span<const std::string_view> body) {
  const DeploymentConfig& deployment = *target_.deployment;
  const http::ClientRequest request{
      .endpoint = target_.endpoint.get(),
      .headers = &target_.headers,
      .body = body,
      .read_timeout = options_.stream ? deployment.stream_timeout.value_or(deployment.timeout)
                                      : deployment.timeout};
  const Result<> sent = co_await call_->send(request);
  reached_model_ = sent ? is_success(call_->status()) : call_->was_sent();
  if (!sent) {
    fail(sent.error());
    co_return false;
  }
  const std::string_view encoding = call_->headers()["content-encoding"];
  if (!encoding.empty() && encoding != "identity") {
    fail(upstream_fault("The provider compressed its response, though asked not to."));
    co_return false;
  }
  const std::string_view type = call_->headers()["content-type"];
  is_streaming_ = reached_model_ && (type.starts_with("text/event-stream") ||
                                     (options_.stream && !type.starts_with("application/json")));
  if (!is_streaming_) co_await read_whole();
  co_return is_streaming_;
}

Task<> Relay::read_whole() {
  const Result<std::string_view> body = co_await call_->read_all(kResponseBytesMax);
  if (!body) co_return fail(body.error());
  if (!is_success(call_->status())) co_return accept_refusal(*body);
  switch (response_.read_whole(*body)) {
    case ChatResponse::Part::not_json:
      co_return fail(upstream_fault("The provider's response is not a JSON object."));
    case ChatResponse::Part::error:
      co_return fail(upstream_fault("The provider reported an error: " +
                                    without_provider_key(body->substr(0, kEventBytesMax))));
    default:
      outcome_ = Outcome::success;
      whole_ = *body;
      if (options_.recording != nullptr) options_.recording->add(whole_);
  }
}

void Relay::accept_refusal(std::string_view body) {
  const int status = call_->status();
  if (is_account_fault(status, body)) {
    log::warning("deployment {} refused the gateway's key or account with status {}",
                 target_.deployment->id, status);
    fail(upstream_fault(fmt::format(
        "The provider refused the gateway's own key or account with status {}. Your key is fine.",
        status)));
  } else if (status < 400) {
    fail(upstream_fault(fmt::format("The provider answered with status {}.", status)));
  } else {
    unsent_ = without_provider_key(body);
    whole_ = unsent_;
  }
}

std::string Relay::without_provider_key(std::string_view text) const {
  const std::string& key = target_.deployment->api_key;
  if (key.size() < kSecretKeyBytesMin) return std::string{text};
  return absl::StrReplaceAll({text.data(), text.size()}, {{key, "[provider key]"}});
}

Task<> Relay::pump(const http::HeaderLines& headers) {
  http::HeaderLines head = headers;
  head.add("content-type", "text/event-stream");
  head.add("cache-control", "no-cache");
  head.add("x-accel-buffering", "no");  // Or nginx in front would hold events back.
  exchange_.start_stream(200, head);
  Recording* recording = options_.recording;
  if (recording != nullptr) recording->is_stream = true;

  for (bool is_open = true; is_open;) {
    const bool delivered = co_await exchange_.write(unsent_);
    unsent_.clear();
    if (!delivered && recording == nullptr) {
      call_->cancel();
      co_return fail({Cause::caller_left, "The caller left."});
    }
    do {
      const Result<std::string_view> bytes = co_await call_->read_some();
      if (bytes && !bytes->empty()) {
        is_open = take_events(*bytes);
      } else {
        end_stream(bytes);
        is_open = false;
      }
    } while (is_open && unsent_.empty());
    if (recording != nullptr) recording->add(unsent_);
  }
}

bool Relay::take_events(std::string_view bytes) {
  events_.feed(bytes);
  while (const std::optional<http::SseEvent> event = events_.next()) {
    if (!take_event(*event)) return false;
  }
  if (events_.pending_bytes() <= kEventBytesMax) return true;
  fail(upstream_fault("The provider sent an event larger than 16 MB."));
  return false;
}

// False if the event ends the stream.
bool Relay::take_event(const http::SseEvent& event) {
  if (event.data.starts_with("[DONE]")) {
    outcome_ = Outcome::success;
    done_event_at_ = unsent_.size();
    unsent_ += event.raw;
    return false;
  }
  const auto part =
      event.data.empty() ? ChatResponse::Part::content : response_.read_chunk(event.data);
  if (part == ChatResponse::Part::error) {
    unsent_ += without_provider_key(event.raw);
    return false;
  }
  if (event.name == "error") {
    fail(upstream_fault("The provider reported an error: " + without_provider_key(event.data)));
    return false;
  }
  if (part != ChatResponse::Part::only_usage || options_.show_usage_chunk) unsent_ += event.raw;
  return true;
}

// The stream ended with no [DONE].
void Relay::end_stream(const Result<std::string_view>& last_read) {
  if (last_read && !events_.pending().empty() && !take_events("\n\n")) return;
  if (response_.has_finish_reason() && (last_read || response_.usage_is_current())) {
    outcome_ = Outcome::success;
    done_event_at_ = unsent_.size();
    unsent_ += "data: [DONE]\n\n";
  } else if (last_read) {
    fail(upstream_fault("The provider ended the stream before the response was complete."));
  } else {
    fail(last_read.error());
  }
}

Task<> Relay::finish(http::HeaderLines headers) {
  if (is_streaming_) {
    if (error_) {
      // SDKs take a stream that simply ends for a complete one.
      unsent_.resize(std::min(unsent_.size(), done_event_at_));
      unsent_.append("data: ").append(error_body(*error_)).append("\n\n");
    }
    co_await exchange_.finish_stream(unsent_);
    if (outcome_ == Outcome::success && !call_->finished()) co_await free_connection();
  } else if (error_) {
    co_await send_error(exchange_, *error_, std::move(headers));
  } else {
    const http::Headers& upstream = call_->headers();
    const std::string_view type = upstream["content-type"];
    headers.add("content-type",
                outcome_ == Outcome::success || type.empty() ? "application/json" : type);
    for (const std::string_view name : {"retry-after", "retry-after-ms", "x-should-retry"}) {
      if (outcome_ != Outcome::success && !upstream[name].empty())
        headers.add(name, upstream[name]);
    }
    co_await exchange_.respond(call_->status(), headers, whole_);
  }
}

// The connection can be used again only once the end of its body, after [DONE], has been read.
Task<> Relay::free_connection() {
  const auto patience = Loop::current().after(kLastChunkWait, [this] { call_->cancel(); });
  co_await call_->read_some();
}

}  // namespace weir
