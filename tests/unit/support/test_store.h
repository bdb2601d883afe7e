#pragma once

#include <atomic>
#include <filesystem>
#include <string>

#include "core/request_id.h"
#include "storage/store.h"

namespace weir::test {

// In memory where there is such a file system, since every commit is synced.
class TempDirectory {
 public:
  TempDirectory() = default;
  TempDirectory(const TempDirectory&) = delete;
  TempDirectory& operator=(const TempDirectory&) = delete;
  ~TempDirectory() { std::filesystem::remove_all(path); }

  const std::filesystem::path path =
      (std::filesystem::is_directory("/dev/shm") ? "/dev/shm"
                                                 : std::filesystem::temp_directory_path()) /
      ("weir-test-" + std::to_string(random_number()));
};

// Fails commits on demand. A store closed while they fail is left as a crash would leave it.
class CommitFaults final : public BatchObserver {
 public:
  void fail_after(int commits) { commits_left_ = commits; }
  void mend() { commits_left_ = -1; }

  bool before_commit(Transaction& /*transaction*/) override {
    if (commits_left_ == 0) throw StorageError{"the test failed this commit"};
    if (commits_left_ > 0) --commits_left_;
    return false;
  }
  void recover(Database& /*db*/) override { ++recoveries; }

  std::atomic<int> recoveries = 0;

 private:
  std::atomic<int> commits_left_ = -1;
};

inline std::int64_t first_integer(Database& db, std::string_view sql) {
  Rows rows = db.query(sql);
  return rows.next() ? rows.integer(0) : -1;
}

inline Task<Result<std::int64_t>> read_integer(Store& store, std::string_view sql) {
  return store.read([sql](Database& db) -> Result<std::int64_t> { return first_integer(db, sql); });
}

// Resumes once all that was submitted before it has been tried.
inline Task<Result<>> flush(Store& store) {
  return store.append([](Transaction& /*transaction*/) {});
}

}  // namespace weir::test
