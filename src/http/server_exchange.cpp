#include "http/server_exchange.h"

#include <absl/strings/match.h>
#include <fmt/compile.h>

#include <array>

#include "http/resources.h"
#include "http/response_head.h"

namespace weir::http {
namespace {

// An unwanted body up to this size is read away to keep the connection.
constexpr std::uint64_t kDiscardBytesMax = std::uint64_t{1} << 20;
// A body must average 4 KB a second.
constexpr Micros kPatiencePerByte{250};
// Unread input hides a hang-up from the loop, so such a connection is looked at this often.
constexpr Micros kCheckInterval = std::chrono::milliseconds{100};

using Digits = std::array<char, 48>;

template <typename Format>
std::string_view print(Digits& into, Format format, std::size_t number) {
  return {into.data(), fmt::format_to(into.data(), format, number)};
}

// A proxy's "http://host/path" names the same resource as "/path".
std::string_view without_origin(std::string_view target) {
  if (target.starts_with('/')) return target;
  const std::size_t scheme_end = target.find("://");
  if (scheme_end == std::string_view::npos) return target;
  const std::size_t path = target.find('/', scheme_end + 3);
  return path == std::string_view::npos ? "/" : target.substr(path);
}

Error body_too_large(std::size_t max_bytes) {
  return {Cause::body_too_large,
          fmt::format("The request's body is larger than the limit of {} bytes.", max_bytes)};
}

}  // namespace

Patience body_patience(const ServerOptions& options) {
  return {options.read_timeout, kPatiencePerByte};
}

Error request_error(Fault fault, const Link& link) {
  switch (fault) {
    case Fault::timed_out:
      return {Cause::request_timeout, "The request arrived too slowly."};
    case Fault::head_too_large:
      return {Cause::headers_too_large,
              fmt::format("The request's headers are larger than the limit of {} bytes.",
                          link.options.max_header_bytes)};
    case Fault::no_memory:
      return {Cause::overloaded,
              "The gateway has no memory to spare for a request of this size. Please try again "
              "shortly.",
              "", std::chrono::seconds{1}};
    case Fault::malformed:
      return {Cause::invalid_request,
              fmt::format("The request is not valid HTTP: {}.", link.reader.message().problem)};
    default:
      return {Cause::caller_left, "The caller closed the connection."};
  }
}

ServerExchange::ServerExchange(Link& link) : link_{link}, request_{link.reader.message()} {
  const std::size_t mark = request_.target.find('?');
  path_ = without_origin(request_.target.substr(0, mark));
  if (mark != std::string_view::npos) query_ = request_.target.substr(mark + 1);
  watch_caller();
}

Task<Result<std::string_view>> ServerExchange::read_body(std::size_t max_bytes) {
  Reader& reader = link_.reader;
  if (request_.complete && reader.body().size() <= max_bytes) co_return reader.body();
  Fault fault = Fault::none;
  if (awaits_continue() && request_.bytes_to_come.value_or(0) <= max_bytes) {
    fault = co_await invite_body();
  }
  if (fault == Fault::none) {
    const Patience patience = body_patience(link_.options);
    fault = co_await reader.read(link_.channel, Reader::Until::whole_body, patience, max_bytes);
  }
  if (fault == Fault::body_too_large) co_return body_too_large(max_bytes);
  if (fault == Fault::none) {
    watch_caller();
    co_return reader.body();
  }
  co_return fail_body(fault);
}

Task<Result<std::string_view>> ServerExchange::read_body_piece(std::size_t max_total_bytes) {
  Reader& reader = link_.reader;
  if (piece_bytes_ > 0) reader.drop_body();
  if (piece_bytes_ > max_total_bytes ||
      request_.bytes_to_come.value_or(0) > max_total_bytes - piece_bytes_) {
    co_return body_too_large(max_total_bytes);
  }
  Fault fault = Fault::none;
  if (awaits_continue()) fault = co_await invite_body();
  if (fault == Fault::none) {
    const Patience patience = body_patience(link_.options);
    fault = co_await reader.read(link_.channel, Reader::Until::some_body, patience);
  }
  if (fault != Fault::none) co_return fail_body(fault);
  piece_bytes_ += reader.body().size();
  if (reader.body().empty()) watch_caller();
  co_return reader.body();
}

Task<Fault> ServerExchange::invite_body() {
  sent_continue_ = true;
  std::string_view line = "HTTP/1.1 100 Continue\r\n\r\n";
  const Pieces pieces{&line, 1};
  co_return co_await link_.channel.write_all(pieces, link_.options.write_timeout);
}

Error ServerExchange::fail_body(Fault fault) {
  body_failed_ = true;
  Error error = request_error(fault, link_);
  if (error.cause == Cause::caller_left) mark_caller_left();
  return error;
}

bool ServerExchange::awaits_continue() const {
  if (request_.complete || sent_continue_ || request_.is_http_1_0) return false;
  const std::string_view expect = request_.headers["expect"];
  return absl::EqualsIgnoreCase({expect.data(), expect.size()}, "100-continue");
}

bool ServerExchange::can_keep_alive() const {
  if (!request_.keep_alive || link_.draining || body_failed_) return false;
  // Kept, the connections of calls that were shed would go on keeping others out.
  if (resources.descriptors_over(kIdleDescriptorsPercent) > 0) return false;
  if (request_.complete) return true;
  // A caller that was never told to continue may send its body or not.
  return request_.bytes_to_come && *request_.bytes_to_come <= kDiscardBytesMax &&
         !awaits_continue();
}

Task<bool> ServerExchange::respond(int status, const HeaderLines& headers, std::string_view body) {
  if (stage_ > Stage::head_ready) {
    return []() -> Task<bool> { co_return false; }();
  }
  prepare_head(status, headers, body.size());
  return send_part(body, true);
}

void ServerExchange::start_stream(int status, const HeaderLines& headers) {
  if (stage_ <= Stage::head_ready) prepare_head(status, headers, std::nullopt);
}

void ServerExchange::prepare_head(int status, const HeaderLines& headers,
                                  std::optional<std::size_t> length) {
  Digits digits;
  std::string_view framing_line;
  if (status == 204 || status == 304) {
    framing_ = Framing::no_body;
  } else if (length) {
    framing_ = Framing::length;
    framing_line = print(digits, FMT_COMPILE("content-length: {}\r\n"), *length);
  } else if (request_.is_http_1_0 || method() == "HEAD") {
    // Closing is also all that can end the handler of an endless stream to HEAD.
    framing_ = Framing::until_close;
  } else {
    framing_ = Framing::chunks;
    framing_line = "transfer-encoding: chunked\r\n";
  }
  keep_alive_ = framing_ != Framing::until_close && can_keep_alive();
  if (method() == "HEAD") framing_ = Framing::no_body;

  std::string_view connection_line = keep_alive_ ? "" : "connection: close\r\n";
  if (keep_alive_ && request_.is_http_1_0) connection_line = "connection: keep-alive\r\n";
  head_ =
      write_response_head(head_buffer_, status, {headers.text(), framing_line, connection_line});
  stage_ = Stage::head_ready;
}

Task<bool> ServerExchange::send_part(std::string_view data, bool last) {
  if (left_ || stage_ == Stage::unanswered || stage_ == Stage::finished) co_return false;
  stage_ = Stage::sending;
  Digits digits;
  std::string_view before;
  std::string_view after;
  if (framing_ == Framing::no_body) data = {};
  if (framing_ == Framing::chunks) {
    if (!data.empty()) before = print(digits, FMT_COMPILE("{:x}\r\n"), data.size());
    after = last ? "\r\n0\r\n\r\n" : "\r\n";
    if (data.empty()) after.remove_prefix(2);
  }
  std::array pieces{std::exchange(head_, {}), before, data, after};
  if (last) co_await Reactor::current().convoy.halt(data.size());
  const Fault fault = co_await link_.channel.write_all(pieces, link_.options.write_timeout);
  head_buffer_.release();
  if (fault != Fault::none) {
    stalled_ = fault == Fault::timed_out;
    mark_caller_left();
    co_return false;
  }
  if (last) {
    stage_ = Stage::finished;
    stop_watching();  // A caller that has its answer is free to go.
  }
  co_return true;
}

ServerExchange::Sequel ServerExchange::sequel() const {
  if (stage_ == Stage::finished)
    return keep_alive_ && !left_ ? Sequel::next_request : Sequel::close;
  // Chunks and a length show by themselves that a body was cut short.
  const bool looks_whole = stage_ == Stage::sending && framing_ == Framing::until_close;
  return stalled_ || looks_whole ? Sequel::reset : Sequel::close;
}

// The wait that this starts is the one that brings the next request, so watching costs nothing.
void ServerExchange::watch_caller() {
  if (!request_.complete) {
    check_caller_soon();
    return;
  }
  check_timer_.reset();
  link_.channel.on_input([this] { check_caller(); });
}

void ServerExchange::check_caller() {
  const Channel::Peer peer = link_.channel.peek();
  if (peer == Channel::Peer::gone) {
    mark_caller_left();
  } else if (peer == Channel::Peer::talking) {
    check_caller_soon();
  } else {
    watch_caller();
  }
}

void ServerExchange::check_caller_soon() {
  check_timer_ = Loop::current().after(kCheckInterval, [this] { check_caller(); });
}

void ServerExchange::stop_watching() {
  check_timer_.reset();
  link_.channel.on_input(nullptr);
}

void ServerExchange::mark_caller_left() {
  if (std::exchange(left_, true)) return;
  stop_watching();
  link_.channel.cancel();
  run_left_job_soon();
}

void ServerExchange::on_caller_left(Job job) {
  on_left_ = std::move(job);
  if (left_) run_left_job_soon();
}

void ServerExchange::leave_on_drain() {
  leaves_on_drain_ = true;
  if (link_.draining) drain();
}

void ServerExchange::drain() {
  if (leaves_on_drain_) mark_caller_left();
}

void ServerExchange::run_left_job_soon() {
  left_timer_ = Loop::current().after(Micros{0}, [this] {
    if (on_left_) std::exchange(on_left_, nullptr)();
  });
}

}  // namespace weir::http
