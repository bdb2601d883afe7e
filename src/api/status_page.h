#pragma once

#include <chrono>
#include <mutex>

#include "api/router.h"

namespace weir::api {

// /status. Anyone may ask, so the incidents are read at most once a second, and the last ones read
// are shown while the database fails. Thread-safe.
class StatusPage {
 public:
  Task<Result<Reply>> show(Call& call);
  // After a change made on this node.
  void forget();

 private:
  struct Shown {
    std::string incidents = "[]";  // JSON.
    bool any_open = false;
  };

  Task<> read_again(Call& call, std::uint64_t edition);

  std::mutex mutex_;
  Shown shown_;
  std::chrono::steady_clock::time_point fresh_until_;
  std::uint64_t edition_ = 0;
};

}  // namespace weir::api
