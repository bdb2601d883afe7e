#include "storage/store.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <unistd.h>

#include "core/background.h"
#include "storage/batch_writer.h"

namespace weir {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kFileName = "weir.db";
constexpr int kReaderThreads = 3;
constexpr Micros kStepPause = std::chrono::milliseconds{2};
constexpr std::int64_t kFormatVersion = 1;
constexpr std::string_view kSchema =
#include "schema.inc"
    ;

void create_schema(Database& db) {
  const std::int64_t version = [&] {
    Rows rows = db.query("PRAGMA user_version");
    rows.next();
    return rows.integer(0);
  }();
  if (version > kFormatVersion) {
    throw StorageError{fmt::format("a newer weir wrote it (format {}, and this one reads {})",
                                   version, kFormatVersion)};
  }
  if (version == 0) {
    db.run_script(
        fmt::format("BEGIN; {} PRAGMA user_version = {}; COMMIT", kSchema, kFormatVersion));
  }
}

// The lock goes with the process, however that ends.
int lock_directory(const fs::path& directory) {
  if (fs::create_directories(directory)) fs::permissions(directory, fs::perms::owner_all);
  const auto open_private = [&](std::string_view name) {
    const int file = ::open((directory / name).c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (file < 0) throw std::system_error{errno, std::generic_category()};
    return file;
  };
  const int lock = open_private("lock");
  if (::flock(lock, LOCK_EX | LOCK_NB) != 0) {
    ::close(lock);
    throw StorageError{"another weir process is using it"};
  }
  ::close(open_private(kFileName));  // SQLite would let everyone read it.
  return lock;
}

}  // namespace

class Store::Readers {
 public:
  explicit Readers(fs::path file) : file_{std::move(file)} {}

  Task<Result<>> read(Step<Database> step) {
    Result<> result;
    Job job = [&] {
      try {
        std::unique_ptr<Database> db = take();
        db->execute("BEGIN");
        step(*db);
        db->execute("COMMIT");
        const std::scoped_lock lock{mutex_};
        idle_.push_back(std::move(db));
      } catch (const StorageError& error) {
        result = storage_error(error);
      }
    };
    co_await threads_.run(std::move(job));
    co_return result;
  }

 private:
  std::unique_ptr<Database> take() {
    const std::scoped_lock lock{mutex_};
    if (idle_.empty()) {
      auto db = std::make_unique<Database>(file_);
      db->run_script("PRAGMA query_only = ON");
      return db;
    }
    auto db = std::move(idle_.back());
    idle_.pop_back();
    return db;
  }

  fs::path file_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Database>> idle_;
  Background threads_{kReaderThreads};
};

Result<std::unique_ptr<Store>> Store::open(const fs::path& directory) {
  try {
    std::unique_ptr<Store> store{new Store{directory, lock_directory(directory)}};
    create_schema(store->startup_database());
    return store;
  } catch (const std::runtime_error& error) {
    return Error{Cause::storage_unavailable, fmt::format("cannot use the data directory {}: {}",
                                                         directory.string(), error.what())};
  }
}

Store::Store(const fs::path& directory, int lock)
    : lock_{lock},
      writer_{std::make_unique<BatchWriter>(directory / kFileName)},
      readers_{std::make_unique<Readers>(directory / kFileName)} {}

Store::~Store() {
  readers_.reset();
  writer_.reset();
  ::close(lock_);
}

Database& Store::startup_database() { return writer_->database(); }

void Store::observe(BatchObserver& observer) { writer_->observe(observer); }

void Store::close() { writer_->close(); }

Micros Store::lag() const { return writer_->lag(); }

bool Store::leads() const { return lock_ >= 0; }

bool Store::healthy() const { return writer_->healthy(); }

Task<Result<>> Store::append(absl::AnyInvocable<void(Transaction&)> job) {
  BatchWriter::Submission submission{*writer_};
  submission.append = std::move(job);
  co_return co_await submission;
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

Task<Result<>> Store::read_snapshot(Step<Database> step) { return readers_->read(std::move(step)); }

}  // namespace weir
