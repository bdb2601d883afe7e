#include "http/acceptor.h"

#include <cerrno>

#include "core/log.h"

namespace weir::http {
namespace {

constexpr Micros kPauseAfterFailure = std::chrono::milliseconds{100};

}  // namespace

Result<std::vector<Socket>> listen_on(std::string host, std::uint16_t port) {
  const auto refusal = [name = host, &port](std::string_view why) {
    return Error{Cause::internal, fmt::format("cannot listen on {}, port {}: {}", name, port, why)};
  };
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  auto addresses = resolve(host, port);
  if (!addresses) return refusal(addresses.error().message);

  std::vector<Socket> sockets;
  int error = 0;
  for (Address& address : *addresses) {
    address.set_port(port);
    auto socket = Socket::listen(address);
    if (socket) {
      port = socket->local_address().port();
      sockets.push_back(std::move(*socket));
      continue;
    }
    error = socket.error();
    // "localhost" names ::1 even where IPv6 is off.
    if (error != EADDRNOTAVAIL && error != EAFNOSUPPORT) return refusal(describe_errno(error));
  }
  if (sockets.empty()) return refusal(describe_errno(error));
  return sockets;
}

Acceptor::Acceptor(Socket socket, std::function<void(Socket)> on_connection, Job on_failure)
    : socket_{std::move(socket)},
      on_connection_{std::move(on_connection)},
      on_failure_{std::move(on_failure)},
      descriptor_{Reactor::current().adopt(socket_.fd(), *this)} {
  descriptor_->notify_readable();
}

// The descriptor closes it.
Acceptor::~Acceptor() { socket_.release(); }

void Acceptor::accept_waiting(int most) {
  for (int i = 0; i < most; ++i) {
    auto accepted = socket_.accept();
    if (accepted) {
      on_connection_(std::move(*accepted));
    } else if (accepted.error() == EAGAIN) {
      failing_ = false;
      break;
    } else if (accepted.error() != ECONNABORTED) {
      // Out of descriptors, the socket stays readable: asking again at once would spin.
      if (!std::exchange(failing_, true)) {
        log::warning("cannot accept connections for now: {}", describe_errno(accepted.error()));
      }
      on_failure_();
      pause_ = Loop::current().after(kPauseAfterFailure, [this] { on_readable(); });
      return;
    }
  }
  descriptor_->notify_readable();
}

}  // namespace weir::http
