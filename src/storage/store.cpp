#include "storage/store.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <unistd.h>

#include "core/spare_time.h"
#include "storage/batch_writer.h"
#include "storage/sqlite.h"

namespace weir {
namespace {

namespace fs = std::filesystem;

constexpr int kReaderThreads = 3;
constexpr Micros kCatchUpInterval = std::chrono::milliseconds{10};
constexpr Micros kStepPause = std::chrono::milliseconds{2};

Error cannot_use(std::string_view what, const std::exception& error) {
  return {Cause::storage_unavailable, fmt::format("cannot use {}: {}", what, error.what())};
}

}  // namespace

// The lock goes with the process, however that ends.
class Store::DirectoryLock {
 public:
  explicit DirectoryLock(const fs::path& directory) {
    if (fs::create_directories(directory)) fs::permissions(directory, fs::perms::owner_all);
    file_ = ::open((directory / "lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (file_ < 0) throw std::system_error{errno, std::generic_category()};
    if (::flock(file_, LOCK_EX | LOCK_NB) == 0) return;
    ::close(file_);
    throw StorageError{"another weir process is using it; each needs its own --data-dir"};
  }
  DirectoryLock(const DirectoryLock&) = delete;
  DirectoryLock& operator=(const DirectoryLock&) = delete;
  ~DirectoryLock() { ::close(file_); }

 private:
  int file_;
};

class Store::Readers {
 public:
  explicit Readers(Backend& backend) : backend_{backend} {}

  Task<Result<>> read(Step<Database> step, bool in_spare_time) {
    Result<> result;
    Job job = [&] {
      try {
        std::unique_ptr<Database> db;
        SpareTime::at_usual_priority([&] {
          db = take();
          db->begin_snapshot();
          // A snapshot's first read takes a lock that SQLite's writer needs too.
          if (in_spare_time) db->query("SELECT 1 FROM rollup_watermark").next();
        });
        step(*db);
        SpareTime::at_usual_priority([&] {
          db->commit();
          const std::scoped_lock lock{mutex_};
          idle_.push_back(std::move(db));
        });
      } catch (const StorageError& error) {
        result = storage_error(error);
      }
    };
    Task<> reading = in_spare_time ? spare_time_.run(std::move(job)) : threads_.run(std::move(job));
    co_await reading;
    co_return result;
  }

  void drain() {
    threads_.drain();
    spare_time_.drain();
  }

 private:
  std::unique_ptr<Database> take() {
    if (!backend_.is_reachable()) throw StorageError{"PostgreSQL cannot be reached"};
    for (const std::scoped_lock lock{mutex_}; !idle_.empty();) {
      std::unique_ptr<Database> db = std::move(idle_.back());
      idle_.pop_back();
      if (db->is_open()) return db;
    }
    return backend_.open_reader();
  }

  Backend& backend_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Database>> idle_;
  Background threads_{kReaderThreads};
  SpareTime spare_time_;
};

Result<std::unique_ptr<Store>> Store::open(const StoreOptions& options) {
  const bool is_sqlite = options.database_url.empty();
  std::unique_ptr<DirectoryLock> lock;
  std::unique_ptr<Backend> backend;
  try {
    if (is_sqlite || !options.directory.empty()) {
      lock = std::make_unique<DirectoryLock>(options.directory);
    }
    if (is_sqlite) backend = open_sqlite_backend(options.directory / kSqliteFileName);
  } catch (const std::runtime_error& error) {
    return cannot_use("the data directory " + options.directory.string(), error);
  }
  try {
    if (!is_sqlite) backend = open_postgres_backend(options);
  } catch (const StorageError& error) {
    return cannot_use("the database of database_url", error);
  }
  return std::unique_ptr<Store>{new Store{std::move(lock), std::move(backend)}};
}

Store::Store(std::unique_ptr<DirectoryLock> lock, std::unique_ptr<Backend> backend)
    : lock_{std::move(lock)},
      backend_{std::move(backend)},
      is_shared_{backend_->pace().when_idle.has_value()},
      writer_{std::make_unique<BatchWriter>(*backend_)},
      readers_{std::make_unique<Readers>(*backend_)} {}

Store::~Store() = default;

Database& Store::startup_database() { return backend_->database(); }

void Store::observe(BatchObserver& observer) { writer_->observe(observer); }

void Store::close() {
  readers_->drain();
  writer_->close();
}

Micros Store::lag() const { return writer_->lag(); }

Membership Store::membership() const { return backend_->membership(); }

bool Store::healthy() const { return writer_->healthy(); }

Task<Result<>> Store::append(absl::AnyInvocable<void(Transaction&)> job, Job fallback) {
  BatchWriter::Submission submission{*writer_};
  submission.append = std::move(job);
  submission.fallback = std::move(fallback);
  co_return co_await submission;
}

// Callers gather at fixed moments, so that a flood of them takes the write lock only now and then.
Task<> Store::catch_up() {
  if (!is_shared_ || !healthy() || !membership().shares_counters) co_return;
  const auto now = std::chrono::floor<Micros>(std::chrono::steady_clock::now().time_since_epoch());
  co_await sleep_for(kCatchUpInterval - now % kCatchUpInterval);
  const auto nothing = [](Transaction& /*transaction*/) {};
  co_await append(nothing);
}

Task<Result<>> Store::write_in_steps(absl::AnyInvocable<bool(Transaction&)> step) {
  bool more = true;
  const auto take_step = [&](Transaction& transaction) { more = step(transaction); };
  while (true) {
    const Result<> stored = co_await append(take_step);
    if (!stored || !more) co_return stored;
    co_await sleep_for(kStepPause);
  }
}

Task<Result<>> Store::write_or_undo(Step<Transaction> step) {
  BatchWriter::Submission submission{*writer_};
  submission.write_or_undo = std::move(step);
  co_return co_await submission;
}

Task<Result<>> Store::read_snapshot(Step<Database> step) {
  return readers_->read(std::move(step), false);
}

Task<Result<>> Store::read_in_spare_time(Step<Database> step) {
  return readers_->read(std::move(step), true);
}

}  // namespace weir
