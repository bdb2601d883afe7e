#include "storage/backend.h"
#include "storage/sqlite.h"

namespace weir {
namespace {

class SqliteBackend final : public Backend {
 public:
  explicit SqliteBackend(const std::filesystem::path& file)
      : file_{file}, db_{open_sqlite_for_writing(file)} {}

  Database& database() override { return *db_; }

  std::optional<Head> begin(bool after_failure) override {
    if (db_->in_transaction()) db_->execute("ROLLBACK");
    db_->execute("BEGIN IMMEDIATE");
    must_probe_ = after_failure;
    return std::nullopt;
  }

  void commit() override {
    // A small write can succeed on a disk that has no room for a batch of charges.
    if (must_probe_) db_->execute("REPLACE INTO write_probe VALUES (1, randomblob(262144))");
    db_->commit();
  }

  std::unique_ptr<Database> open_reader() override {
    std::unique_ptr<Database> db = open_sqlite(file_);
    db->run_script("PRAGMA query_only = ON");
    return db;
  }

  // A commit costs the CPU of several requests.
  [[nodiscard]] Pace pace() const override { return {.when_busy = Micros{500}}; }

 private:
  std::filesystem::path file_;
  std::unique_ptr<Database> db_;
  bool must_probe_ = false;
};

}  // namespace

std::unique_ptr<Backend> open_sqlite_backend(const std::filesystem::path& file) {
  return std::make_unique<SqliteBackend>(file);
}

}  // namespace weir
