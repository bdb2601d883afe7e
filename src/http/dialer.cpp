#include "http/dialer.h"

#include <fmt/core.h>

#include <cerrno>

#include "http/lookup.h"
#include "http/reader.h"

namespace weir::http {

Dialer::Dialer(const Endpoint& endpoint, Micros timeout)
    : endpoint_{endpoint},
      first_hop_{endpoint.proxy ? *endpoint.proxy : endpoint.server},
      deadline_{from_now(timeout)} {}

Task<Result<std::unique_ptr<Channel>>> Dialer::dial() {
  const auto addresses = co_await look_up();
  if (!addresses) co_return addresses.error();

  Result<> outcome;
  auto untried = std::ssize(*addresses);
  for (const Address& address : *addresses) {
    // An address that stays silent leaves the others their share of the time.
    outcome = co_await connect(address, from_now((deadline_ - steady_now()) / untried--));
    if (outcome || cancelled_) break;
  }
  if (outcome && !endpoint_.tunnel_request.empty()) outcome = co_await open_tunnel();
  if (!outcome) co_return outcome.error();

  if (endpoint_.uses_tls) {
    const Fault fault = co_await channel_->connect_tls(endpoint_.server.host, deadline_);
    if (fault != Fault::none) co_return failure(fault, "set up TLS with", channel_->failure());
  }
  co_return std::move(channel_);
}

void Dialer::cancel() {
  cancelled_ = true;
  looked_up_.wake();
  if (channel_) channel_->cancel();
}

Task<Result<std::vector<Address>>> Dialer::look_up() {
  const std::shared_ptr<Lookup> lookup = Lookup::of(first_hop_);
  if (!lookup->answer) {
    lookup->waiting.insert(&looked_up_);
    co_await looked_up_.wait_for(deadline_ - steady_now());
    lookup->waiting.erase(&looked_up_);
  }
  if (!lookup->answer || cancelled_) co_return failure(Fault::timed_out, "resolve", "");
  co_return *lookup->answer;
}

Task<Result<>> Dialer::connect(const Address& address, Instant deadline) {
  auto socket = Socket::start_connecting(address);
  if (!socket && (socket.error() == EMFILE || socket.error() == ENFILE)) {
    co_return Error{Cause::overloaded,
                    "The gateway has run out of file descriptors. This call cost nothing; please "
                    "try again shortly.",
                    "", std::chrono::seconds{1}};
  }
  if (!socket) co_return failure(Fault::broken, "connect to", describe_errno(socket.error()));
  channel_ = std::make_unique<Channel>(std::move(*socket));
  const Fault fault = co_await channel_->finish_connecting(deadline);
  if (fault != Fault::none) co_return failure(fault, "connect to", channel_->failure());
  co_return Result<>{};
}

Task<Result<>> Dialer::open_tunnel() {
  std::string_view request = endpoint_.tunnel_request;
  const Pieces pieces{&request, 1};
  Reader reader{Parser::Kind::response_without_body, kResponseHeadBytesMax};
  Fault fault = co_await channel_->write_all(pieces, deadline_ - steady_now());
  if (fault == Fault::none) {
    const Patience patience{deadline_ - steady_now()};
    fault = co_await reader.read(*channel_, Reader::Until::head, patience);
  }
  if (fault != Fault::none) co_return failure(fault, "tunnel to", "no valid answer");
  if (const int status = reader.message().status; status / 100 != 2) {
    co_return failure(fault, "tunnel to", fmt::format("{} {}", status, reason_phrase(status)));
  }
  co_return Result<>{};
}

Error Dialer::failure(Fault fault, std::string_view step, std::string_view why) const {
  const bool timed_out = fault == Fault::timed_out;
  const std::string route = endpoint_.proxy ? " through the proxy " + first_hop_.text() : "";
  return {timed_out ? Cause::upstream_timeout : Cause::upstream_failed,
          fmt::format("cannot {} {}{}: {}", step, endpoint_.server.text(), route,
                      timed_out ? "timed out" : why)};
}

}  // namespace weir::http
