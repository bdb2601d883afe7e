#pragma once

#include <memory>

#include "storage/store.h"

namespace weir {

// Writing on could make it worse, and nothing but a restore mends it.
class DamagedDatabase : public StorageError {
 public:
  using StorageError::StorageError;
};

// What a Store does differently on SQLite and on PostgreSQL. Failures throw StorageError.
class Backend {
 public:
  struct Pace {
    Micros when_busy;                 // The least time between commits that calls could share.
    std::optional<Micros> when_idle;  // The most between batches, if others write too.
  };

  virtual ~Backend() = default;

  // These are for the writer's thread.
  virtual Database& database() = 0;
  // Starts a batch, which has the database to itself. Gives the head if others write too.
  virtual std::optional<Head> begin(bool after_failure) = 0;
  virtual void commit() = 0;
  virtual void abandon() noexcept {}
  virtual void close() noexcept {}

  // These are for any thread.
  virtual std::unique_ptr<Database> open_reader() = 0;
  [[nodiscard]] virtual Pace pace() const = 0;
  [[nodiscard]] virtual bool is_reachable() const { return true; }
  [[nodiscard]] virtual Membership membership() const { return {}; }
};

std::unique_ptr<Backend> open_sqlite_backend(const std::filesystem::path& file);
std::unique_ptr<Backend> open_postgres_backend(const StoreOptions& options);

}  // namespace weir
