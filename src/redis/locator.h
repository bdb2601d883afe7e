#pragma once

#include "redis/connection.h"

namespace weir::redis {

// A connection to the server that takes writes for a key.
struct Primary {
  std::unique_ptr<Connection> connection;
  std::string run_id;  // Changes when the server restarts or another takes its place.
  bool is_cluster = false;
};

// Finds primaries, on a single server, through Sentinel or in a Redis Cluster. Not thread-safe.
class Locator {
 public:
  explicit Locator(Settings settings)
      : settings_{std::move(settings)}, servers_{settings_.servers} {}

  // Refuses a server that says that it may evict keys with no expiry. No error holds a secret.
  Task<Result<Primary>> find(std::string key, Instant deadline);

 private:
  Task<Result<Primary>> find_through(Server first, const std::string& key, Instant deadline);
  Task<Result<Server>> ask_sentinel(Server sentinel, Instant deadline) const;
  Task<Result<Server>> ask_cluster(Connection& connection, Server asked, const std::string& key,
                                   Instant deadline);
  Task<Result<Primary>> enter(Server server, Instant deadline) const;

  Settings settings_;
  std::vector<Server> servers_;  // The last that answered comes first. A cluster adds its nodes.
};

}  // namespace weir::redis
