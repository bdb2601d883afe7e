#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "core/loop.h"
#include "core/result.h"
#include "storage/database.h"

namespace weir {

class Backend;
class BatchWriter;

// Rollups hold every entry up to done_through and, for owners below next_owner, every entry up to
// writing_through.
struct Watermark {
  std::int64_t done_through = 0;
  std::int64_t writing_through = 0;
  std::int64_t next_owner = 0;

  bool operator==(const Watermark&) const = default;
};

// Where the books stand as a batch begins, whichever nodes wrote them.
struct Head {
  std::int64_t last_sequence = 0;
  Watermark watermark;
  std::int64_t account_revision = 0;
};

// This node among those that use the database.
struct Membership {
  std::int64_t database = 0;  // Made at random with the tables; 0 on SQLite.
  std::int64_t id = 0;        // New at each start.
  std::int64_t nodes = 1;     // The live ones, as last seen.
  bool leads = true;
  bool shares_counters = false;
  bool is_displaced = false;  // While it was cut off, a node that shares no counters with it came.
};

struct StoreOptions {
  std::filesystem::path directory;  // With a database_url it may be empty, for one that is no node.
  std::string database_url;         // Empty: SQLite, in the directory.
  bool shares_counters = false;     // Only nodes that do may share a database.
};

// The write transaction that a job runs in, shared with the other jobs of its batch.
class Transaction {
 public:
  explicit Transaction(Database& db) : db{db} {}

  // Runs on the writer's thread once the batch is durable, before any caller resumes.
  void on_commit(Job job) { commit_jobs_.push_back(std::move(job)); }

  Database& db;

 private:
  friend class BatchWriter;
  std::vector<Job> commit_jobs_;
};

// Keeps state in memory that follows what jobs write. Called on the writer's thread.
class BatchObserver {
 public:
  virtual ~BatchObserver() = default;
  // Before the batch's jobs, if the store is shared: the time to catch up with other nodes.
  virtual void after_begin(Database& /*db*/, const Head& /*head*/) {}
  // After the batch's jobs. True asks for another batch soon, even with no jobs.
  virtual bool before_commit(Transaction& transaction) = 0;
  // After each failed batch and its fallbacks. The database may be out of reach.
  virtual void after_failure() {}
  // After all else of a batch, committed or failed, and before any caller resumes.
  virtual void after_batch() {}
  // Starts the first batch after a failed one, whose writes were all lost or, if the connection was
  // lost at the commit, perhaps all kept.
  virtual void recover(Database& db) = 0;
};

// The database: one writer thread that commits jobs in batches, and threads for reading. Nodes that
// share PostgreSQL take turns, so their jobs too run one at a time.
class Store {
 public:
  // Creates the directory and the schema. Refuses a directory that another process has open.
  static Result<std::unique_ptr<Store>> open(const StoreOptions& options);
  static Result<std::unique_ptr<Store>> open(const std::filesystem::path& directory) {
    return open(StoreOptions{.directory = directory});
  }
  ~Store();

  // For loading at start-up, before the first job.
  Database& startup_database();
  void observe(BatchObserver& observer);
  // Finishes the reads and jobs under way, and stops writing. Call it before destroying an
  // observer, or what a read uses.
  void close();

  // Runs `job(Transaction&)`, which gives a Result, on the writer's thread, and resumes once that
  // is durable. Jobs run one at a time. A job that gives an error changes nothing.
  template <typename F>
  auto write(F job) -> Task<decltype(job(std::declval<Transaction&>()))> {
    return run<Transaction>(&Store::write_or_undo, std::move(job));
  }

  // Runs `job(Database&)`, which gives a Result, on a snapshot, without delaying the writer.
  template <typename F>
  auto read(F job) -> Task<decltype(job(std::declval<Database&>()))> {
    return run<Database>(&Store::read_snapshot, std::move(job));
  }

  // As read, for one short step of a long job. It runs in the machine's spare time.
  template <typename F>
  auto read_in_background(F job) -> Task<decltype(job(std::declval<Database&>()))> {
    return run<Database>(&Store::read_in_spare_time, std::move(job));
  }

  // As write, for the hot path: the job cannot fail by itself, so it needs no savepoint.
  // If the batch fails, `fallback` runs instead or as well, on the writer's thread and before the
  // observers' after_failure.
  Task<Result<>> append(absl::AnyInvocable<void(Transaction&)> job, Job fallback = nullptr);

  // Runs `step` in one commit after another while it gives true, so that a long job never holds
  // charges up.
  Task<Result<>> write_in_steps(absl::AnyInvocable<bool(Transaction&)> step);

  // Resumes once observers have heard of all that other nodes had committed, or cannot just now.
  Task<> catch_up();

  // Whether this node is the one that runs the background jobs. It may change at any time, so a job
  // keeps its progress in the database.
  [[nodiscard]] bool leads() const { return membership().leads; }
  [[nodiscard]] std::int64_t live_nodes() const { return membership().nodes; }
  [[nodiscard]] std::int64_t node_id() const { return membership().id; }
  [[nodiscard]] Membership membership() const;
  // Whether it is PostgreSQL, where other processes may write too.
  [[nodiscard]] bool is_shared() const { return is_shared_; }

  // False from a failed commit until one succeeds; the store keeps trying.
  [[nodiscard]] bool healthy() const;
  // How long the commit under way has taken so far, and so the least that later jobs have to wait.
  [[nodiscard]] Micros lag() const;

 private:
  template <typename Context>
  using Step = absl::AnyInvocable<bool(Context&)>;  // False: undo.

  class DirectoryLock;
  Store(std::unique_ptr<DirectoryLock> lock, std::unique_ptr<Backend> backend);
  Task<Result<>> write_or_undo(Step<Transaction> step);
  Task<Result<>> read_snapshot(Step<Database> step);
  Task<Result<>> read_in_spare_time(Step<Database> step);

  template <typename Context, typename F, typename R = std::invoke_result_t<F&, Context&>>
  Task<R> run(Task<Result<>> (Store::*runner)(Step<Context>), F job) {
    R result = Error{};
    Step<Context> step = [&](Context& context) { return (result = job(context)).has_value(); };
    const Result<> stored = co_await (this->*runner)(std::move(step));
    if (!stored) co_return stored.error();
    co_return result;
  }

  class Readers;
  std::unique_ptr<DirectoryLock> lock_;
  std::unique_ptr<Backend> backend_;
  bool is_shared_;
  std::unique_ptr<BatchWriter> writer_;
  std::unique_ptr<Readers> readers_;
};

}  // namespace weir
