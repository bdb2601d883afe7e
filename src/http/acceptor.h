#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "http/reactor.h"
#include "http/socket.h"

namespace weir::http {

// Listens on each address of `host` that this machine has, all on one port.
Result<std::vector<Socket>> listen_on(std::string host, std::uint16_t port);

// Accepts a listening socket's connections on the current loop.
class Acceptor final : Descriptor::Listener {
 public:
  // `on_failure` runs each time that a connection cannot be taken, as for want of descriptors.
  Acceptor(Socket socket, std::function<void(Socket)> on_connection, Job on_failure);
  Acceptor(const Acceptor&) = delete;
  Acceptor& operator=(const Acceptor&) = delete;
  ~Acceptor();

  // Takes the connections that are waiting now.
  void accept_waiting(int most = 4096);

 private:
  // A few at a time, so that a flood of connections takes turns with the calls.
  void on_readable() override { accept_waiting(32); }
  void on_writable() override {}

  Socket socket_;
  std::function<void(Socket)> on_connection_;
  Job on_failure_;
  std::shared_ptr<Descriptor> descriptor_;
  std::unique_ptr<Timer> pause_;
  bool failing_ = false;
};

}  // namespace weir::http
