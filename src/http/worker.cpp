#include "http/worker.h"

#include <algorithm>
#include <optional>

#include "core/log.h"
#include "http/resources.h"

namespace weir::http {
namespace {

// When it is calls that take the descriptors, the few unused connections are callers about to send.
constexpr int kSparedDescriptorsPercent = 4;

// Without walking all of a long list.
bool has_more_than(const Connection::Unused& unused, std::int64_t count) {
  return std::any_of(unused.begin(), unused.end(), [&](const Connection&) { return count-- == 0; });
}

}  // namespace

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
    const std::int64_t spared =
        std::max<std::int64_t>(resources.descriptor_limit * kSparedDescriptorsPercent / 100 /
                                   std::max(options_.workers, 1),
                               1);
    // Two for each newcomer win back the ground that a burst took.
    for (int i = 0; i < 2 && has_more_than(unused_, spared); ++i) {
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
