#include "http/connection.h"

#include <optional>

#include "core/log.h"

namespace weir::http {
namespace {

using Sequel = ServerExchange::Sequel;
using Until = Reader::Until;

// While draining, a request that is already on its way has this long to arrive.
constexpr Micros kLastCall = std::chrono::milliseconds{100};
constexpr Micros kLingerSilence = std::chrono::seconds{2};
constexpr std::size_t kLingerReadBytes = std::size_t{64} * 1024;

bool deserves_answer(Fault fault) {
  return fault != Fault::closed && fault != Fault::broken && fault != Fault::cancelled;
}

}  // namespace

Connection::Connection(Socket socket, const ServerOptions& options, const TlsContext& identity)
    : link_{std::move(socket), options} {
  if (identity) link_.channel.serve_tls(identity);
}

Task<> Connection::serve(Service& service, Unused& unused) {
  unused.push_back(*this);
  Reader& reader = link_.reader;
  Channel& channel = link_.channel;
  const Patience for_head{link_.options.read_timeout};
  const Patience for_body = body_patience(link_.options);
  for (Patience for_request = for_head;; for_request = {link_.options.idle_timeout}) {
    set_idle(true);
    Fault fault = co_await reader.read(channel, Until::first_byte, for_request);
    set_idle(false);
    if (fault != Fault::none) co_return;
    if (!reader.message().has_head) fault = co_await reader.read(channel, Until::head, for_head);
    if (!deserves_answer(fault)) co_return;

    unlink();
    const Sequel sequel = co_await answer(service, fault);
    unused.push_back(*this);
    if (sequel == Sequel::reset) {
      channel.reset_on_close();
      co_return;
    }
    if (sequel == Sequel::close) break;
    if (!reader.message().complete) {
      fault = co_await reader.read(channel, Until::body_discarded, for_body);
      if (fault != Fault::none) break;
    }
    reader.start_next();
  }
  co_await close_gently();
}

Task<Sequel> Connection::answer(Service& service, Fault fault) {
  std::optional<Error> error;
  if (fault != Fault::none) {
    link_.reader.give_up();
    error = request_error(fault, link_);
  }
  ServerExchange exchange{link_};
  exchange_ = &exchange;
  try {
    if (!error) co_await service.handle(exchange);
  } catch (const std::bad_alloc&) {
    log::error("a request failed for want of memory");
    error = request_error(Fault::no_memory, link_);
  } catch (const std::exception& thrown) {
    log::error("a request failed: {}", thrown.what());
  }
  exchange.on_caller_left(nullptr);
  if (exchange.owes_response()) {
    if (!error) error = Error{Cause::internal, "The server failed to answer."};
    try {
      co_await service.reject(exchange, std::move(*error));
    } catch (const std::exception& thrown) {
      log::error("a refusal failed: {}", thrown.what());
    }
  }
  exchange_ = nullptr;
  co_return exchange.sequel();
}

// Closing with input unread sends a reset, which can wipe out a response that the caller has not
// read yet. So input that may still come is read away first.
Task<> Connection::close_gently() {
  Channel& channel = link_.channel;
  channel.close_output();
  if (link_.reader.message().complete && !link_.reader.has_surplus() &&
      channel.peek() != Channel::Peer::talking) {
    co_return;
  }
  const Instant end = from_now(link_.options.read_timeout);
  while (steady_now() < end) {
    const Fault fault = co_await channel.readable(std::min(end, from_now(kLingerSilence)));
    if (fault != Fault::none) co_return;
    const Buffer waste{kLingerReadBytes};
    const Io io = channel.read({waste.data(), waste.size()}).io;
    if (io == Io::closed || io == Io::failed) co_return;
  }
}

void Connection::set_idle(bool idle) {
  idle_ = idle;
  if (link_.draining) link_.channel.set_cutoff(idle ? from_now(kLastCall) : Instant::max());
}

void Connection::drain() {
  link_.draining = true;
  if (idle_) set_idle(true);
  if (exchange_ != nullptr) exchange_->drain();
}

void Connection::abandon() {
  link_.channel.cancel();
  if (exchange_ != nullptr) exchange_->mark_caller_left();
}

}  // namespace weir::http
