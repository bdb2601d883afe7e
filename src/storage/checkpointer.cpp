#include "storage/checkpointer.h"

#include <sqlite3.h>

#include <utility>

#include "core/turns.h"

namespace weir {
namespace {

constexpr int kLogPages = 2000;
// Each round has only what was written during the one before.
constexpr int kMovingRounds = 2;

// A failure loses nothing, since the pages stay in the log. Gives how many of them are moved.
int move_log(sqlite3* connection) {
  int moved = 0;
  sqlite3_wal_checkpoint_v2(connection, "main", SQLITE_CHECKPOINT_PASSIVE, nullptr, &moved);
  return moved;
}

// SQLite does so only when it has reached the log's end, which would leave it all to the writer.
void sync_database_file(sqlite3* connection) {
  sqlite3_file* file = nullptr;
  sqlite3_file_control(connection, "main", SQLITE_FCNTL_FILE_POINTER, static_cast<void*>(&file));
  if (file != nullptr && file->pMethods != nullptr) file->pMethods->xSync(file, SQLITE_SYNC_NORMAL);
}

// Null if it cannot be opened, which leaves all the moving to the writer.
sqlite3* open_for_moving(const char* file) {
  sqlite3* connection = nullptr;
  const int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX;
  // A connection finds the log at its first read.
  if (sqlite3_open_v2(file, &connection, flags, nullptr) == SQLITE_OK &&
      sqlite3_exec(connection, "PRAGMA synchronous = FULL; PRAGMA user_version", nullptr, nullptr,
                   nullptr) == SQLITE_OK) {
    return connection;
  }
  sqlite3_close(connection);
  return nullptr;
}

}  // namespace

Checkpointer::Checkpointer(sqlite3* writer)
    : writer_{writer},
      thread_{&Checkpointer::work, this, open_for_moving(sqlite3_db_filename(writer, "main"))} {
  const auto hook = [](void* self, sqlite3* /*writer*/, const char* /*schema*/, int pages) {
    static_cast<Checkpointer*>(self)->after_commit(pages);
    return SQLITE_OK;
  };
  sqlite3_wal_hook(writer, hook, this);
}

Checkpointer::~Checkpointer() {
  sqlite3_wal_hook(writer_, nullptr, nullptr);
  state_ = State::stopping;
  state_.notify_one();
}

void Checkpointer::after_commit(int pages_in_log) {
  if (state_ == State::moved) {
    // A short log has started again already.
    if (pages_in_log >= kLogPages) move_log(writer_);
    state_ = State::resting;
  } else if (state_ == State::resting && pages_in_log >= kLogPages) {
    state_ = State::moving;
    state_.notify_one();
  }
}

void Checkpointer::work(sqlite3* connection) {
  take_short_turns();
  int synced = 0;
  for (State state = state_; state != State::stopping; state = state_) {
    if (state != State::moving) {
      state_.wait(state);
      continue;
    }
    for (int round = 0; connection != nullptr && round < kMovingRounds; ++round) {
      // A long read holds the log back, and then there is nothing to sync.
      const int moved = move_log(connection);
      if (std::exchange(synced, moved) != moved) sync_database_file(connection);
    }
    state_.compare_exchange_strong(state, State::moved);
  }
  sqlite3_close(connection);
}

}  // namespace weir
