#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <string_view>

#include "core/json.h"
#include "core/turns.h"

namespace weir::incidents {

// How far a long read has come. One thread moves it on, and any may look.
class ReadProgress {
 public:
  // `stage` must be a literal.
  void begin(std::string_view stage, std::int64_t total) {
    const std::scoped_lock lock{mutex_};
    stage_ = stage;
    total_ = total;
    done_ = 0;
  }
  // Also lets calls have the core, so hold no lock that they need.
  void reach(std::int64_t done) {
    done_.store(done, std::memory_order_relaxed);
    give_way();
  }
  void advance(std::int64_t count = 1) { reach(done_.load(std::memory_order_relaxed) + count); }

  [[nodiscard]] json::object as_json() const {
    const std::scoped_lock lock{mutex_};
    return {{"stage", stage_}, {"done", done_.load()}, {"total", total_}};
  }

 private:
  mutable std::mutex mutex_;
  std::string_view stage_;
  std::int64_t total_ = 0;
  std::atomic<std::int64_t> done_ = 0;
};

}  // namespace weir::incidents
