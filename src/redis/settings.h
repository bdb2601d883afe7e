#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

namespace weir::redis {

struct Server {
  std::string host;
  std::uint16_t port = 0;

  bool operator==(const Server&) const = default;
};

// Where Redis is, and how to be let in.
struct Settings {
  // One server, any nodes of a Redis Cluster, or the sentinels of `service_name`.
  std::vector<Server> servers;
  std::string service_name;
  std::string sentinel_password;
  std::string username;
  std::string password;
  std::int64_t database = 0;
  bool uses_tls = false;
  // Silence for this long is an outage. A commit may wait as long, with the database's lock.
  std::chrono::microseconds timeout = std::chrono::seconds{2};
  bool gives_time = true;  // False: each node trusts its own clock.
  // Whether calls under a hard quota are admitted in an outage.
  bool admits_in_outage = false;

  bool operator==(const Settings&) const = default;
};

}  // namespace weir::redis
