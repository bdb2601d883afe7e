#include <fmt/core.h>

#include <atomic>
#include <future>
#include <thread>

#include "storage/backend.h"
#include "storage/postgres.h"
#include "storage/roll_call.h"
#include "storage/schema.h"

namespace weir {
namespace {

using namespace std::chrono_literals;

// Longer than the server lets a frozen node keep the write lock.
constexpr Micros kWriterPatience = 5s;
constexpr Micros kReaderPatience = 60s;
constexpr Micros kRetryPause = 200ms;

// The server's own timeout does not reach a node that froze in the middle of a statement.
void cut_off_frozen_writer(PostgresConnection& connection) {
  connection.run(fmt::format(
      "SELECT pg_terminate_backend(pid) FROM pg_locks JOIN pg_stat_activity USING (pid) "
      "WHERE locktype = 'advisory' AND (classid, objid) = (0, {}) AND granted "
      "AND datname = current_database() AND usename = current_user AND wait_event_type = 'Client' "
      "AND state_change < clock_timestamp() - interval '3s'",
      kWriteLock));
}

class PostgresBackend final : public Backend {
 public:
  explicit PostgresBackend(const StoreOptions& options)
      : url_{options.database_url}, db_{connect_writer()}, database_{create_postgres_schema(db_)} {
    if (!options.directory.empty()) join(options);
    db_.begin_snapshot();  // The start-up reads one state, and the first batch goes on from there.
  }

  Database& database() override { return db_; }

  std::optional<Head> begin(bool /*after_failure*/) override {
    if (!is_reachable_) take_new_connection();
    const Head head = lock_again_if_cut_off();
    ++batch_;
    if (roll_call_ && roll_call_->is_due()) {
      roll_call_->answer(db_);
      db_.queue("DELETE FROM commits WHERE node = ? AND batch >= ? AND batch < ?", node_,
                std::exchange(first_noted_batch_, batch_), batch_);
    }
    return head;
  }

  void commit() override {
    const bool matters = db_.may_have_written();
    try {
      db_.commit_after(matters ? fmt::format("INSERT INTO commits VALUES ({}, {})", node_, batch_)
                               : "");
    } catch (const StorageError&) {
      if (db_.is_open() || (matters && !was_committed())) throw;
    }
    if (roll_call_) roll_call_->confirm();
  }

  void abandon() noexcept override {
    if (!is_reachable_) return;
    try {
      db_.roll_back();
    } catch (const std::exception&) {
      is_reachable_ = false;
    }
  }

  void close() noexcept override {
    if (!is_reachable_ || !roll_call_) return;
    try {
      lock();
      roll_call_->leave(db_);
      db_.commit();
    } catch (const std::exception&) {
      is_reachable_ = false;  // The others will strike it off.
    }
  }

  std::unique_ptr<Database> open_reader() override {
    const auto patience = [this](Micros silence) {
      return is_reachable_ && silence < kReaderPatience;
    };
    return std::make_unique<PostgresDatabase>(PostgresConnection{url_, patience}, true);
  }

  // A batch costs the server as much as a hundred entries or more.
  [[nodiscard]] Pace pace() const override { return {.when_busy = 5ms, .when_idle = 200ms}; }
  [[nodiscard]] bool is_reachable() const override { return is_reachable_; }
  [[nodiscard]] Membership membership() const override {
    Membership membership = roll_call_ ? roll_call_->membership() : Membership{.leads = false};
    membership.database = database_;
    return membership;
  }

 private:
  [[nodiscard]] PostgresConnection connect_writer() const {
    PostgresConnection connection{url_, [](Micros silence) { return silence < kWriterPatience; }};
    cut_off_frozen_writer(connection);
    return connection;
  }

  void join(const StoreOptions& options) {
    roll_call_.emplace(options, node_);
    while (true) {
      lock();
      const bool joined = roll_call_->try_to_join(db_);
      db_.commit();
      if (joined) break;
      std::this_thread::sleep_for(kRetryPause);
    }
    roll_call_->confirm();
  }

  Head lock() {
    if (db_.in_transaction()) db_.commit();
    db_.begin_writing();
    Rows row = db_.query_once("SELECT * FROM weir.begin_batch(?)");
    row.bind(kWriteLock);
    row.next();
    return {row.integer(0), {row.integer(1), row.integer(2), row.integer(3)}, row.integer(4)};
  }

  // A connection that was closed between batches is no outage.
  Head lock_again_if_cut_off() {
    try {
      return lock();
    } catch (const ServerSilent&) {
      throw;
    } catch (const StorageError&) {
      if (db_.is_open()) throw;
    }
    db_.reconnect(connect_writer());
    return lock();
  }

  // With the lock in hand, the transaction that was cut off has ended one way or the other.
  bool was_committed() {
    db_.reconnect(connect_writer());
    lock();
    const bool found =
        db_.query("SELECT 1 FROM commits WHERE node = ? AND batch = ?", node_, batch_).next();
    db_.commit();
    return found;
  }

  // Connects on another thread, so that batches fail at once meanwhile.
  void take_new_connection() {
    if (!attempt_.valid()) {
      attempt_ = std::async(std::launch::async, [this] {
        std::this_thread::sleep_for(kRetryPause);
        PostgresConnection connection = connect_writer();
        connection.run(fmt::format("SELECT pg_advisory_xact_lock({})", kWriteLock));
        return connection;
      });
    }
    if (attempt_.wait_for(0s) != std::future_status::ready) {
      throw StorageError{"PostgreSQL cannot be reached"};
    }
    db_.reconnect(attempt_.get());
    is_reachable_ = true;
  }

  std::string url_;
  PostgresDatabase db_;
  std::int64_t database_;
  std::int64_t node_ = random_id();
  std::optional<RollCall> roll_call_;  // Empty for a command that is not a node.
  std::int64_t batch_ = 0;
  std::int64_t first_noted_batch_ = 0;
  std::atomic<bool> is_reachable_ = true;
  std::future<PostgresConnection> attempt_;
};

}  // namespace

std::unique_ptr<Backend> open_postgres_backend(const StoreOptions& options) {
  return std::make_unique<PostgresBackend>(options);
}

}  // namespace weir
