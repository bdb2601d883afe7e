#include "http/worker.h"

#include <optional>

#include "core/log.h"

namespace weir::http {

void Worker::serve(Socket socket, Service& service) {
  ++count_;
  loop_->post([this, socket = std::move(socket), &service]() mutable {
    spawn(run_connection(std::move(socket), service));
  });
}

Task<> Worker::run_connection(Socket socket, Service& service) {
  std::optional<Connection> connection;
  try {
    connections_.insert(&connection.emplace(std::move(socket), options_, identity_));
    co_await connection->serve(service, unused_);
  } catch (const std::exception& error) {
    log::error("a connection failed: {}", error.what());
  }
  if (connection) connections_.erase(&*connection);
  --count_;
  report_if_drained();
}

void Worker::drain(Job on_drained) {
  loop_->post([this, on_drained = std::move(on_drained)]() mutable {
    on_drained_ = std::move(on_drained);
    for (Connection* connection : connections_) connection->drain();
    report_if_drained();
  });
}

void Worker::abandon() {
  loop_->post([this] {
    for (Connection* connection : connections_) connection->abandon();
  });
}

void Worker::close_longest_unused() {
  loop_->post([this] {
    // Two for each newcomer win back the ground that a burst took.
    for (int i = 0; i < 2 && !unused_.empty() && &unused_.front() != &unused_.back(); ++i) {
      Connection& connection = unused_.front();
      connection.unlink();
      if (connection.has_input()) {
        unused_.push_back(connection);
      } else {
        connection.abandon();
      }
    }
  });
}

void Worker::report_if_drained() {
  if (on_drained_ && connections_.empty()) std::exchange(on_drained_, nullptr)();
}

}  // namespace weir::http
