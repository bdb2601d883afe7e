#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "core/result.h"
#include "http/exchange.h"

namespace weir::http {

struct ServerOptions {
  std::string host = "127.0.0.1";
  std::uint16_t port = 4000;  // 0 picks a free one.
  int workers = 1;
  std::string certificate_file;  // With key_file, turns TLS on.
  std::string key_file;
  std::size_t max_header_bytes = std::size_t{64} * 1024;
  Micros read_timeout = std::chrono::seconds{30};   // A whole head; a pause in a body.
  Micros write_timeout = std::chrono::seconds{60};  // A caller that reads nothing.
  Micros idle_timeout = std::chrono::seconds{75};   // Between requests.
  Micros drain_timeout = std::chrono::seconds{30};
};

// What the server calls. Each call is made on a worker's loop.
class Service {
 public:
  virtual ~Service() = default;
  virtual Task<> handle(Exchange& exchange) = 0;
  // Answers a request that was not valid HTTP, or whose handler threw before responding.
  virtual Task<> reject(Exchange& exchange, Error error) = 0;
};

struct ServerHooks {
  Job on_start;   // On the first loop, before it accepts connections.
  Job on_reload;  // On the first loop, at each SIGHUP.
  // On the first loop, once every handler has returned. The loops run until it is done.
  std::function<Task<>()> on_stop;
};

// An HTTP/1.1 server with one event loop a worker.
class Server {
 public:
  virtual ~Server() = default;

  // Binds the port. The error names the cause: an address in use, an unreadable certificate.
  static Result<std::unique_ptr<Server>> listen(const ServerOptions& options);

  [[nodiscard]] virtual std::uint16_t port() const = 0;
  // Serves until stop(), SIGTERM or SIGINT. It then accepts nothing more and lets open calls
  // finish; after drain_timeout or a second signal, their callers count as having left.
  virtual void run(Service& service, ServerHooks hooks) = 0;
  virtual void stop() = 0;  // From any thread.
};

}  // namespace weir::http
