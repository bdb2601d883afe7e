#include "gateway/relay.h"

#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include "gateway/forwarded_headers.h"
#include "protocols/errors.h"

namespace weir {
namespace {

constexpr std::size_t kResponseBytesMax = std::size_t{64} << 20U;
constexpr std::size_t kEventBytesMax = std::size_t{16} << 20U;
constexpr std::size_t kQuotedBytesMax = 4096;
// Shorter ones are placeholders such as "none", which an error may hold as a plain word.
constexpr std::size_t kSecretKeyBytesMin = 8;
constexpr Micros kLastChunkWait = std::chrono::milliseconds{250};

Error upstream_fault(std::string message) { return {Cause::upstream_failed, std::move(message)}; }

// The caller can do nothing about this, and would take it for its own key's or quota's.
Error account_fault(int status) {
  return upstream_fault(
      fmt::format("The provider refused the gateway's own key or account{}. Your key is fine.",
                  status < 400 ? "" : fmt::format(" with status {}", status)));
}

bool is_success(int status) { return status >= 200 && status < 300; }

// An error sent with a 200 is the provider's own fault, unless it says otherwise.
Trouble trouble_within(std::string_view error) {
  const Trouble trouble = trouble_of(400, error);
  const bool blames_caller = error.find("invalid_request") != std::string_view::npos;
  return trouble != Trouble::none || blames_caller ? trouble : Trouble::failed;
}

}  // namespace

Relay::Relay(http::Exchange& exchange, const Target& target, Options options)
    : exchange_{exchange},
      target_{target},
      options_{std::move(options)},
      call_{target.make_call()},
      response_{Response::make(options_.protocol, target.traits.vocabulary.vocabulary)} {}

void Relay::caller_left() {
  if (options_.recording == nullptr && !options_.on_id) call_->cancel();
}

void Relay::fail(Error error) {
  outcome_ = error.cause == Cause::caller_left ? Outcome::caller_left : Outcome::provider_error;
  if (is_out_of_time_ && error.cause == Cause::caller_left) {
    // A stream that was still flowing is charged as if its caller had ended it.
    if (!has_events_) outcome_ = Outcome::provider_error;
    error = {Cause::upstream_timeout, "The call took longer than its total timeout."};
  }
  if (error.cause == Cause::overloaded) trouble_ = Trouble::none;
  error_ = std::move(error);
}

const Error* Relay::shortage() const {
  return error_ && error_->cause == Cause::overloaded ? &*error_ : nullptr;
}

Trouble Relay::trouble() const {
  return outcome_ != Outcome::provider_error || has_events_ ? Trouble::none : trouble_;
}

Task<bool> Relay::open(std::string_view method, const http::Endpoint* endpoint,
                       std::span<const std::string_view> body) {
  http::HeaderLines headers = headers_for_provider(target_, options_.protocol, exchange_.headers());
  if (!options_.anthropic_beta.empty()) headers.add("anthropic-beta", options_.anthropic_beta);
  const DeploymentConfig& deployment = *target_.deployment;
  const Micros silence =
      options_.stream ? deployment.stream_timeout.value_or(deployment.timeout) : deployment.timeout;
  const http::ClientRequest request{
      .method = method,
      .endpoint = endpoint,
      .headers = &headers,
      .body = body,
      .connect_timeout = deployment.connect_timeout,
      .read_timeout = deployment.first_byte_timeout.value_or(silence)};
  if (options_.time_left && !options_.on_id) {
    deadline_ = Loop::current().after(*options_.time_left, [this] {
      is_out_of_time_ = true;
      call_->cancel();
    });
  }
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
  const bool is_whole = type.starts_with("application/json") || type.starts_with("text/html");
  is_streaming_ =
      reached_model_ && (type.starts_with("text/event-stream") || (options_.stream && !is_whole));
  if (is_streaming_) co_await read_events();
  call_->set_read_timeout(deployment.idle_timeout.value_or(silence));
  if (!is_streaming_) co_await read_whole();
  co_return is_streaming_;
}

Task<> Relay::read_whole() {
  const Result<std::string_view> body = co_await call_->read_all(kResponseBytesMax);
  if (!body) co_return fail(body.error());
  if (!is_success(call_->status())) co_return accept_refusal(*body);
  using Part = Response::Part;
  const Part part = response_->read_whole(*body);
  is_concluded_ = part == Part::content || part == Part::end || part == Part::error;
  // A failed Response object is a 200 that SDKs expect to be given.
  const bool has_own_failure_shape =
      options_.protocol == Protocol::responses && !response_->id().empty();
  if (!options_.is_unmetered && part == Part::malformed) {
    co_return fail(upstream_fault("The provider's reply is not a response in this protocol."));
  }
  if (part == Part::error) trouble_ = has_own_failure_shape ? Trouble::none : trouble_within(*body);
  if (!options_.is_unmetered && part == Part::error && !has_own_failure_shape) {
    co_return fail(upstream_fault("The provider reported an error: " +
                                  without_provider_key(body->substr(0, kQuotedBytesMax))));
  }
  if (part == Part::error) co_return pass_on_failure(*body);
  outcome_ = Outcome::success;
  whole_ = *body;
  if (options_.recording != nullptr) options_.recording->add(whole_);
  if (options_.on_id) co_await announce_id();
}

Task<bool> Relay::announce_id() {
  if (response_->id().empty()) co_return true;
  const auto on_id = std::exchange(options_.on_id, nullptr);
  const Result<> noted = co_await on_id(*this);
  if (!noted) {
    unsent_.clear();
    fail(noted.error());
  }
  co_return noted.has_value();
}

void Relay::pass_on_failure(std::string_view body) {
  unsent_ = without_provider_key(body);
  whole_ = unsent_;
}

void Relay::accept_refusal(std::string_view body) {
  const int status = call_->status();
  trouble_ = trouble_of(status, body);
  if (trouble_ == Trouble::account) {
    fail(account_fault(status));
  } else if (status < 400) {
    fail(upstream_fault(fmt::format("The provider answered with status {}.", status)));
  } else {
    pass_on_failure(body);
  }
}

std::string Relay::without_provider_key(std::string_view text) const {
  const std::string& key = target_.deployment->api_key;
  if (key.size() < kSecretKeyBytesMin) return std::string{text};
  return absl::StrReplaceAll({text.data(), text.size()}, {{key, "[provider key]"}});
}

void Relay::begin_stream(const http::HeaderLines& headers) {
  has_begun_ = true;
  http::HeaderLines head = headers;
  add_provider_headers(head, call_->headers(), false);
  head.add("content-type", "text/event-stream");
  head.add("cache-control", "no-cache");
  head.add("x-accel-buffering", "no");  // Or nginx in front would hold events back.
  exchange_.start_stream(200, head);
}

Task<> Relay::pump(const http::HeaderLines& headers) {
  begin_stream(headers);
  Recording* recording = options_.recording;
  if (recording != nullptr) recording->is_stream = true;
  while (true) {
    if (options_.on_id) {
      const bool noted = co_await announce_id();
      is_open_ &= noted;
    }
    if (recording != nullptr) recording->add(unsent_);
    if (!is_open_) co_return;
    const bool delivered = co_await exchange_.write(unsent_);
    unsent_.clear();
    if (!delivered && recording == nullptr && !options_.on_id) {
      call_->cancel();
      co_return fail({Cause::caller_left, "The caller left."});
    }
    co_await read_events();
  }
}

// Until there is something for the caller, or the stream has ended.
Task<> Relay::read_events() {
  while (is_open_ && unsent_.empty()) {
    const Result<std::string_view> bytes = co_await call_->read_some();
    if (bytes && !bytes->empty()) {
      is_open_ = take_events(*bytes);
    } else {
      end_stream(bytes);
      is_open_ = false;
    }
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
  using Part = Response::Part;
  const Part part = response_->read_event(event);
  if (part == Part::end) {
    take_end(event.raw);
  } else if (part == Part::error) {
    is_concluded_ = true;
    trouble_ = trouble_within(event.data);
    const std::string_view restated = response_->restated_error();
    if (trouble_ == Trouble::account) {
      fail(account_fault(call_->status()));
    } else {
      unsent_ += without_provider_key(restated.empty() ? event.raw : restated);
    }
  } else if (event.name == "error") {
    fail(upstream_fault("The provider reported an error: " +
                        without_provider_key(event.data.substr(0, kQuotedBytesMax))));
  } else {
    if (part != Part::only_usage || options_.show_usage_chunk) unsent_ += event.raw;
    has_events_ = true;
    return true;
  }
  return false;
}

void Relay::take_end(std::string_view event) {
  outcome_ = Outcome::success;
  is_concluded_ = true;
  end_event_at_ = unsent_.size();
  unsent_ += event;
}

// The connection ended before the event that completes a stream.
void Relay::end_stream(const Result<std::string_view>& last_read) {
  if (last_read && !events_.pending().empty() && !take_events("\n\n")) return;
  if (const auto closing = response_->closing_event(last_read.has_value()); !closing.empty()) {
    take_end(closing);
  } else if (last_read) {
    fail(upstream_fault("The provider ended the stream before the response was complete."));
  } else {
    fail(last_read.error());
  }
}

Task<> Relay::finish(http::HeaderLines headers, std::string_view request_id) {
  deadline_.reset();
  if (is_streaming_) {
    if (!has_begun_) begin_stream(headers);
    if (error_) {
      unsent_.resize(std::min(unsent_.size(), end_event_at_));
      unsent_ += error_event(options_.protocol, *error_);
    }
    co_await exchange_.finish_stream(unsent_);
    if (outcome_ == Outcome::success && !call_->finished()) co_await free_connection();
  } else if (error_) {
    co_await send_error(exchange_, *error_, std::move(headers), options_.protocol, request_id);
  } else {
    const bool failed = outcome_ != Outcome::success;
    const std::string_view type = call_->headers()["content-type"];
    headers.add("content-type", failed && !type.empty() ? type : "application/json");
    add_provider_headers(headers, call_->headers(), failed);
    co_await exchange_.respond(call_->status(), headers, whole_);
  }
}

// The connection can be used again only once the end of its body, after the last event, has been
// read.
Task<> Relay::free_connection() {
  const auto patience = Loop::current().after(kLastChunkWait, [this] { call_->cancel(); });
  co_await call_->read_some();
}

}  // namespace weir
