#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <vector>

#include "storage/backend.h"

namespace weir {

Error storage_error(const StorageError& error);

// The thread that runs write jobs, as many to a commit as are waiting.
class BatchWriter {
 public:
  // Awaited by the job's owner, in whose frame it lives.
  struct Submission : std::suspend_always {
    explicit Submission(BatchWriter& writer) : writer{writer} {}
    bool await_suspend(std::coroutine_handle<> handle);
    Result<> await_resume();

    BatchWriter& writer;
    absl::AnyInvocable<void(Transaction&)> append;  // One of these two is set.
    absl::AnyInvocable<bool(Transaction&)> write_or_undo;
    Job fallback;
    Loop* loop = nullptr;
    std::coroutine_handle<> owner;
    Result<> result;
    std::exception_ptr exception;
  };

  explicit BatchWriter(Backend& backend);
  ~BatchWriter();

  void observe(BatchObserver& observer) { observers_.push_back(&observer); }
  [[nodiscard]] bool healthy() const { return healthy_.load(std::memory_order_relaxed); }
  [[nodiscard]] Micros lag() const;
  void close();

 private:
  using Batch = std::vector<Submission*>;

  void call_for_commit();
  void work();
  bool commit(const Batch& batch);
  void run_undoably(Submission& submission, Transaction& transaction);
  void fail(const Batch& batch, const Error& error);
  static void resume_owners(Batch& batch);

  Backend& backend_;
  Database& db_;
  std::vector<BatchObserver*> observers_;
  std::atomic<bool> healthy_{true};
  std::string damage_;  // Once there is any, every batch fails.
  std::atomic<std::chrono::steady_clock::time_point> busy_since_{};  // The epoch while idle.

  std::mutex mutex_;
  std::condition_variable changed_;
  Batch waiting_;
  bool is_called_for_ = false;
  bool closing_ = false;
  std::thread thread_;
};

}  // namespace weir
