#include "storage/batch_writer.h"

#include <algorithm>

#include "core/log.h"

namespace weir {
namespace {

constexpr Micros kProbeInterval = std::chrono::milliseconds{250};

}  // namespace

Error storage_error(const StorageError& error) {
  return {Cause::storage_unavailable, std::string{"The gateway's database failed: "} + error.what(),
          "", std::chrono::seconds{1}};
}

bool BatchWriter::Submission::await_suspend(std::coroutine_handle<> handle) {
  owner = handle;
  loop = &Loop::current();
  const std::scoped_lock lock{writer.mutex_};
  if (writer.closing_) {
    result = storage_error(StorageError{"it is closed"});
    return false;
  }
  // The loop's other ready work goes first, so that what it submits shares the commit: no owner
  // could resume before then anyway. Each loop calls for itself, so that a stalled one delays no
  // other.
  if (writer.waiting_.empty() || writer.waiting_.back()->loop != loop) {
    loop->post([&called = writer] { called.call_for_commit(); });
  }
  writer.waiting_.push_back(this);
  return true;
}

Result<> BatchWriter::Submission::await_resume() {
  if (exception) std::rethrow_exception(exception);
  return std::move(result);
}

BatchWriter::BatchWriter(Backend& backend)
    : backend_{backend}, db_{backend.database()}, thread_{[this] { work(); }} {}

BatchWriter::~BatchWriter() { close(); }

void BatchWriter::call_for_commit() {
  {
    const std::scoped_lock lock{mutex_};
    is_called_for_ = !waiting_.empty();
  }
  changed_.notify_one();
}

void BatchWriter::close() {
  {
    const std::scoped_lock lock{mutex_};
    closing_ = true;
  }
  changed_.notify_one();
  if (!thread_.joinable()) return;
  thread_.join();
  backend_.close();
}

void BatchWriter::work() {
  const Backend::Pace pace = backend_.pace();
  Batch batch;
  bool unfinished = false;
  std::optional<Micros> longest_rest;  // None before the first job, which ends the start-up.
  while (true) {
    {
      std::unique_lock lock{mutex_};
      const auto ready = [&] { return unfinished || closing_ || is_called_for_; };
      if (longest_rest) {
        changed_.wait_for(lock, *longest_rest, ready);
      } else {
        changed_.wait(lock, ready);
      }
      is_called_for_ = false;
      if (closing_ && waiting_.empty() && !unfinished) return;
      batch.swap(waiting_);
    }
    const auto started = std::chrono::steady_clock::now();
    busy_since_ = started;
    try {
      unfinished = commit(batch);
    } catch (const std::exception& error) {
      unfinished = false;
      if (dynamic_cast<const DamagedDatabase*>(&error) != nullptr) damage_ = error.what();
      fail(batch, storage_error(StorageError{error.what()}));
    }
    for (BatchObserver* observer : observers_) observer->after_batch();
    busy_since_.store({});
    longest_rest = healthy() ? pace.when_idle : kProbeInterval;
    const bool is_busy = batch.size() > 1;
    resume_owners(batch);
    if (is_busy) std::this_thread::sleep_until(started + pace.when_busy);
  }
}

Micros BatchWriter::lag() const {
  const auto since = busy_since_.load();
  if (since == decltype(since){}) return Micros{0};
  return std::chrono::floor<Micros>(std::chrono::steady_clock::now() - since);
}

bool BatchWriter::commit(const Batch& batch) {
  if (!damage_.empty()) throw StorageError{damage_};
  const std::optional<Head> head = backend_.begin(!healthy());
  if (!healthy()) {
    for (BatchObserver* observer : observers_) observer->recover(db_);
  }
  if (head) {
    for (BatchObserver* observer : observers_) observer->after_begin(db_, *head);
  }
  Transaction transaction{db_};
  for (Submission* submission : batch) {
    if (submission->append) {
      submission->append(transaction);
    } else {
      run_undoably(*submission, transaction);
    }
  }
  bool unfinished = false;
  for (BatchObserver* observer : observers_) unfinished |= observer->before_commit(transaction);
  backend_.commit();
  if (!healthy_.exchange(true)) log::info("the database takes writes again");
  for (Job& job : transaction.commit_jobs_) job();
  return unfinished;
}

void BatchWriter::run_undoably(Submission& submission, Transaction& transaction) {
  const std::size_t commit_jobs = transaction.commit_jobs_.size();
  db_.queue("SAVEPOINT job");
  bool keep = false;
  try {
    keep = submission.write_or_undo(transaction);
  } catch (const StorageError&) {
    throw;
  } catch (...) {
    submission.exception = std::current_exception();
  }
  if (!keep) {
    db_.queue("ROLLBACK TO job");
    transaction.commit_jobs_.resize(commit_jobs);
  }
  db_.queue("RELEASE job");
}

void BatchWriter::fail(const Batch& batch, const Error& error) {
  if (healthy_.exchange(false)) log::error("{}", error.message);
  backend_.abandon();
  for (Submission* submission : batch) {
    submission->result = error;
    if (submission->fallback) submission->fallback();
  }
  for (BatchObserver* observer : observers_) observer->after_failure();
}

// One message a loop, however many of its calls were in the batch.
void BatchWriter::resume_owners(Batch& batch) {
  while (!batch.empty()) {
    Loop* loop = batch.front()->loop;
    std::vector<std::coroutine_handle<>> owners;
    owners.reserve(batch.size());
    std::erase_if(batch, [&](const Submission* submission) {
      if (submission->loop == loop) owners.push_back(submission->owner);
      return submission->loop == loop;
    });
    loop->post([owners = std::move(owners)] {
      for (const auto owner : owners) owner.resume();
    });
  }
}

}  // namespace weir
