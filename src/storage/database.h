#pragma once

#include <absl/container/flat_hash_map.h>

#include <concepts>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

#include "core/time.h"

struct sqlite3;
struct sqlite3_stmt;

namespace weir {

// The database failed: a full disk, a damaged file. Store turns it into an Error.
class StorageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct Blob {
  std::string_view bytes;
};

// A running statement. Views last until the next step. The same SQL cannot run twice at once.
class Rows {
 public:
  explicit Rows(sqlite3_stmt* statement) : statement_{statement} {}
  Rows(Rows&& other) noexcept : statement_{std::exchange(other.statement_, nullptr)} {}
  Rows& operator=(Rows&&) = delete;
  ~Rows();

  // Each binds the next `?`. Text is copied, unless bound with borrow().
  void bind(std::int64_t value);
  void bind(Time time) { bind(time.time_since_epoch().count()); }
  void bind(std::string_view text);
  void bind(Blob blob);
  void bind(std::nullopt_t);
  template <typename T>
  void bind(const std::optional<T>& value) {
    value ? bind(*value) : bind(std::nullopt);
  }
  void borrow(std::string_view text);

  bool next();
  [[nodiscard]] bool is_null(int column) const;
  [[nodiscard]] std::int64_t integer(int column) const;
  [[nodiscard]] Time time(int column) const { return Time{Micros{integer(column)}}; }
  [[nodiscard]] std::string_view text(int column) const;  // Also reads a blob.

 private:
  sqlite3_stmt* statement_;
  int bound_ = 0;
};

// One SQLite connection, for one thread at a time. Statements are prepared once and kept, so SQL
// must come from a bounded set of strings, with all values bound. Failures throw StorageError.
class Database {
 public:
  explicit Database(const std::filesystem::path& file);
  Database(const Database&) = delete;
  Database& operator=(const Database&) = delete;
  ~Database();

  template <typename... Values>
  [[nodiscard]] Rows query(std::string_view sql, const Values&... values) {
    Rows rows{prepare(sql)};
    (rows.bind(values), ...);
    return rows;
  }

  // Gives the number of rows changed.
  template <typename... Values>
  std::int64_t execute(std::string_view sql, const Values&... values) {
    query(sql, values...).next();
    return changes();
  }

  void run_script(const std::string& sql);
  [[nodiscard]] bool in_transaction() const;

 private:
  sqlite3_stmt* prepare(std::string_view sql);
  [[nodiscard]] std::int64_t changes() const;

  sqlite3* connection_ = nullptr;
  absl::flat_hash_map<std::string, sqlite3_stmt*> statements_;
};

}  // namespace weir
