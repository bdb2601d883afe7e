#pragma once

#include <atomic>
#include <unordered_set>

#include "http/connection.h"
#include "http/reactor.h"

namespace weir::http {

// One loop and the connections that live on it. Any thread may make these calls.
class Worker {
 public:
  Worker(const ServerOptions& options, const TlsContext& identity)
      : options_{options}, identity_{identity} {}

  [[nodiscard]] Reactor& loop() const { return *loop_; }
  [[nodiscard]] int connection_count() const { return count_.load(std::memory_order_relaxed); }

  void serve(Socket socket, Service& service);
  // Runs `on_drained` on this worker's loop once no connection is left. Give it no more.
  void drain(Job on_drained);
  void abandon();
  void close_longest_unused();

 private:
  Task<> run_connection(Socket socket, Service& service);
  void report_if_drained();

  const ServerOptions& options_;
  const TlsContext& identity_;
  Reactor::Handle loop_ = Reactor::make();
  std::atomic<int> count_ = 0;  // Also those still on their way to the loop.
  std::unordered_set<Connection*> connections_;
  Connection::Unused unused_;
  Job on_drained_;
};

}  // namespace weir::http
