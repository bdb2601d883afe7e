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

class BatchWriter;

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
  // After the batch's jobs. True asks for another batch soon, even with no jobs.
  virtual bool before_commit(Transaction& transaction) = 0;
  // Before the first batch after a failed one, whose writes were all lost.
  virtual void recover(Database& db) = 0;
};

// The data directory: one writer thread that commits jobs in batches, and threads for reading.
class Store {
 public:
  // Creates the directory and the schema. Refuses a directory that another process has open.
  static Result<std::unique_ptr<Store>> open(const std::filesystem::path& directory);
  ~Store();

  // For loading at start-up, before the first job.
  Database& startup_database();
  void observe(BatchObserver& observer);
  // Finishes the jobs under way and stops. Call it before destroying an observer.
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

  // As write, for the hot path: the job cannot fail by itself, so it needs no savepoint.
  Task<Result<>> append(absl::AnyInvocable<void(Transaction&)> job);

  // Runs `step` in one commit after another while it gives true, so that a long job never holds
  // charges up.
  Task<Result<>> write_in_steps(absl::AnyInvocable<bool(Transaction&)> step);

  // Whether this node is the one that runs the background jobs. It may change at any time, so a job
  // keeps its progress in the database.
  [[nodiscard]] bool leads() const;

  // False from a failed commit until one succeeds; the store keeps trying.
  [[nodiscard]] bool healthy() const;
  // How long the commit under way has taken so far, and so the least that later jobs have to wait.
  [[nodiscard]] Micros lag() const;

 private:
  template <typename Context>
  using Step = absl::AnyInvocable<bool(Context&)>;  // False: undo.

  Store(const std::filesystem::path& directory, int lock);
  Task<Result<>> write_or_undo(Step<Transaction> step);
  Task<Result<>> read_snapshot(Step<Database> step);

  template <typename Context, typename F, typename R = std::invoke_result_t<F&, Context&>>
  Task<R> run(Task<Result<>> (Store::*runner)(Step<Context>), F job) {
    R result = Error{};
    Step<Context> step = [&](Context& context) { return (result = job(context)).has_value(); };
    const Result<> stored = co_await (this->*runner)(std::move(step));
    if (!stored) co_return stored.error();
    co_return result;
  }

  class Readers;
  int lock_;
  std::unique_ptr<BatchWriter> writer_;
  std::unique_ptr<Readers> readers_;
};

}  // namespace weir
