#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>
#include <vector>

#include "core/loop.h"

namespace weir {

// Threads for work that would stall an event loop.
class Background {
 public:
  explicit Background(int threads);
  ~Background();

  // Runs `job` on one of the threads, then resumes on the caller's loop. Exceptions come along.
  Task<> run(Job job);

 private:
  void work();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Job> jobs_;
  bool stopping_ = false;
  std::vector<std::jthread> threads_;
};

}  // namespace weir
