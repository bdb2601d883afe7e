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
  // Blocks until no job is waiting or running.
  void drain();

 private:
  void work();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::condition_variable drained_;
  std::deque<Job> jobs_;
  int running_ = 0;
  bool stopping_ = false;
  std::vector<std::jthread> threads_;
};

}  // namespace weir
