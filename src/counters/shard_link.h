#pragma once

#include "counters/operations.h"
#include "redis/locator.h"

namespace weir {

// Runs one node's batches on one shard's key, one at a time and each at most once. Not thread-safe.
class ShardLink {
 public:
  ShardLink(const redis::Settings& settings, std::string key);

  // Finds the shard's primary. The next batch must be one that joins.
  Task<Result<>> connect() { return connect_by(http::from_now(timeout_)); }
  // Sends the batch, again on new connections if need be, until the timeout. The cause is
  // `conflict` if Redis is there but may have lost something. After any error, connect() again.
  Task<Result<std::string>> run(std::string_view batch, operations::Intent intent,
                                std::int64_t config);

 private:
  Task<Result<>> connect_by(http::Instant deadline);
  Task<Result<std::string>> attempt(std::string_view head, std::string_view batch);

  redis::Locator locator_;
  std::string key_;
  Micros timeout_;
  redis::Primary primary_;
  std::string script_id_;
  operations::Sender sender_;
};

}  // namespace weir
