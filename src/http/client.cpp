#include "http/client.h"

#include <absl/strings/ascii.h>
#include <fmt/compile.h>

#include <array>
#include <optional>
#include <vector>

#include "http/dialer.h"
#include "http/idle_pool.h"
#include "http/reader.h"

namespace weir::http {
namespace {

using Until = Reader::Until;

// How much of a success is read while the request is still going out.
constexpr std::size_t kEarlyBodyBytesMax = std::size_t{64} * 1024;

bool has_authorization(std::string_view lines) {
  const std::string lower = absl::AsciiStrToLower(std::string{"\n"}.append(lines));
  return lower.find("\nauthorization:") != std::string::npos;
}

// A request's bytes, in the places where they already are.
class WireRequest {
 public:
  explicit WireRequest(const ClientRequest& request) {
    const Endpoint& endpoint = *request.endpoint;
    const std::string_view lines = request.headers == nullptr ? "" : request.headers->text();
    parts_.reserve(request.body.size() + 5);
    parts_.assign({request.method, endpoint.head, lines});
    if (!endpoint.authorization_line.empty() && !has_authorization(lines)) {
      parts_.emplace_back(endpoint.authorization_line);
    }
    parts_.push_back(end_of_head(request));
    parts_.insert(parts_.end(), request.body.begin(), request.body.end());
    unsent = parts_;
  }
  WireRequest(const WireRequest&) = delete;
  WireRequest& operator=(const WireRequest&) = delete;
  ~WireRequest() = default;

  Pieces unsent;
  std::size_t body_bytes = 0;

 private:
  std::string_view end_of_head(const ClientRequest& request) {
    for (const auto piece : request.body) body_bytes += piece.size();
    if (body_bytes == 0 && (request.method == "GET" || request.method == "HEAD")) return "\r\n";
    char* start = length_line_.data();
    return {start, fmt::format_to(start, FMT_COMPILE("content-length: {}\r\n\r\n"), body_bytes)};
  }

  std::array<char, 48> length_line_{};
  std::vector<std::string_view> parts_;
};

class PooledCall final : public ClientCall {
 public:
  Task<Result<>> send(const ClientRequest& request) override {
    pool_ = &IdlePool::of(request.endpoint->pool_key);
    read_timeout_ = request.read_timeout;
    if (cancelled_) co_return fail(Fault::cancelled);
    channel_ = pool_->take();
    if (channel_) {
      const Fault fault = co_await exchange_heads(request);
      const bool stale =
          (fault == Fault::closed || fault == Fault::broken) && !was_sent_ && !reader_->has_begun();
      if (!stale || cancelled_) co_return conclude_head(fault);
      channel_.reset();
    }
    dialer_ = std::make_unique<Dialer>(*request.endpoint, request.connect_timeout);
    auto dialed = co_await dialer_->dial();
    dialer_.reset();
    if (cancelled_) co_return fail(Fault::cancelled);
    if (!dialed) co_return error_.emplace(dialed.error());
    channel_ = std::move(*dialed);
    const Fault fault = co_await exchange_heads(request);
    co_return conclude_head(fault);
  }

  [[nodiscard]] bool was_sent() const override { return was_sent_; }
  [[nodiscard]] int status() const override { return response().status; }
  [[nodiscard]] const Headers& headers() const override { return response().headers; }
  [[nodiscard]] bool finished() const override { return finished_; }

  void set_read_timeout(Micros timeout) override { read_timeout_ = timeout; }

  Task<Result<std::string_view>> read_all(std::size_t max_bytes) override {
    return read(Until::whole_body, max_bytes);
  }

  Task<Result<std::string_view>> read_some() override {
    return read(Until::some_body, std::numeric_limits<std::size_t>::max());
  }

  void cancel() override {
    cancelled_ = true;
    if (dialer_) dialer_->cancel();
    if (channel_) channel_->cancel();
  }

 private:
  [[nodiscard]] const Message& response() const {
    static const Message none;
    return reader_ ? reader_->message() : none;
  }

  Task<Fault> exchange_heads(const ClientRequest& request) {
    using Kind = Parser::Kind;
    reader_.emplace(request.method == "HEAD" ? Kind::response_without_body : Kind::response,
                    kResponseHeadBytesMax);
    WireRequest wire{request};
    co_await Reactor::current().convoy.halt(wire.body_bytes);
    if (cancelled_) co_return Fault::cancelled;
    Io io = channel_->write(wire.unsent);
    // A server that refuses a large request may answer and stop reading.
    while (io == Io::wants_write && !has_answered_early()) {
      const Channel::Interest interest{.read = reader_->body().size() < kEarlyBodyBytesMax,
                                       .write = true};
      const Fault fault = co_await channel_->wait(interest, from_now(read_timeout_));
      if (fault != Fault::none) co_return fault;
      if (interest.read && channel_->may_read()) reader_->receive(*channel_);
      io = channel_->write(wire.unsent);
    }
    was_sent_ = io == Io::done;
    // Even after a failed write, an answer may be waiting.
    const Patience patience{read_timeout_};
    const Fault fault = co_await reader_->read(*channel_, Until::head, patience);
    // An orderly close confirms all that came before it, so the rest was never read. A reset
    // proves nothing.
    if (fault == Fault::closed && !channel_->all_delivered()) was_sent_ = false;
    co_return fault;
  }

  [[nodiscard]] bool has_answered_early() const {
    const Message& early = response();
    return reader_->fault() != Fault::none || early.complete ||
           (early.has_head && early.status >= 300);
  }

  Result<> conclude_head(Fault fault) {
    if (fault != Fault::none || cancelled_) return fail(fault);
    finished_ = response().complete && reader_->body().empty();
    release_if_complete();
    return {};
  }

  Task<Result<std::string_view>> read(Until goal, std::size_t max_bytes) {
    if (error_) co_return *error_;
    if (cancelled_ || !reader_) co_return fail(Fault::cancelled);
    if (std::exchange(gave_part_, false)) reader_->drop_body();
    Fault fault = reader_->body().size() > max_bytes ? Fault::body_too_large : Fault::none;
    if (channel_) {
      const Patience patience{read_timeout_, read_timeout_};
      fault = co_await reader_->read(*channel_, goal, patience, max_bytes);
    }
    if (fault != Fault::none || cancelled_) co_return fail(fault);
    gave_part_ = goal == Until::some_body;
    finished_ = response().complete;
    release_if_complete();
    co_return reader_->body();
  }

  void release_if_complete() {
    if (!channel_ || !response().complete) return;
    if (was_sent_ && response().keep_alive && !reader_->has_surplus() && status() != 101) {
      pool_->put(std::move(channel_));
    }
    channel_.reset();
  }

  // Closes the connection, and makes later reads fail alike.
  Error fail(Fault fault) {
    error_ = describe(cancelled_ ? Fault::cancelled : fault);
    channel_.reset();
    return *error_;
  }

  [[nodiscard]] Error describe(Fault fault) const {
    const auto failed = [](std::string why) {
      return Error{Cause::upstream_failed, std::move(why)};
    };
    const std::string when =
        response().has_head ? "in the middle of its response" : "before answering";
    switch (fault) {
      case Fault::timed_out:
        return {Cause::upstream_timeout,
                fmt::format("the upstream was silent for {} {}", format_wait(read_timeout_), when)};
      case Fault::closed:
        return failed("the upstream closed the connection " + when);
      case Fault::broken:
        return failed(fmt::format("the upstream was lost {}: {}", when, channel_->failure()));
      case Fault::malformed:
        return failed("the upstream's response is not valid HTTP: " + response().problem);
      case Fault::head_too_large:
        return failed("the upstream's response headers are too large");
      case Fault::body_too_large:
        return failed("the upstream's response is too large");
      default:
        return {Cause::caller_left, "the call was cancelled"};
    }
  }

  IdlePool* pool_ = nullptr;
  std::unique_ptr<Dialer> dialer_;
  std::unique_ptr<Channel> channel_;  // Null once the response has come whole, or failed.
  std::optional<Reader> reader_;
  std::optional<Error> error_;
  Micros read_timeout_{0};
  bool was_sent_ = false;
  bool gave_part_ = false;
  bool finished_ = false;
  bool cancelled_ = false;
};

}  // namespace

std::unique_ptr<ClientCall> ClientCall::make() { return std::make_unique<PooledCall>(); }

}  // namespace weir::http
