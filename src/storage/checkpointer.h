#pragma once

#include <atomic>
#include <cstdint>
#include <thread>

struct sqlite3;

namespace weir {

// Moves SQLite's log into the database file on a thread of its own, so that no commit waits for
// that. The log starts again only once all of it is moved, so the writer moves the last few pages.
class Checkpointer {
 public:
  // It must be destroyed before `writer` is closed.
  explicit Checkpointer(sqlite3* writer);
  Checkpointer(const Checkpointer&) = delete;
  Checkpointer& operator=(const Checkpointer&) = delete;
  ~Checkpointer();

 private:
  enum class State : std::uint32_t { resting, moving, moved, stopping };

  void after_commit(int pages_in_log);
  void work(sqlite3* connection);

  sqlite3* writer_;
  std::atomic<State> state_ = State::resting;
  std::jthread thread_;
};

}  // namespace weir
