#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

#include "core/time.h"

namespace weir {

// The database failed: a full disk, a lost connection. Store turns it into an Error.
class StorageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct Blob {
  std::string_view bytes;
};

enum class ValueType : std::uint8_t { null, integer, text, blob };

// A driver's side of Rows. Its database owns it.
class Statement {
 public:
  virtual ~Statement() = default;

  virtual void bind_null() = 0;
  virtual void bind_integer(std::int64_t value) = 0;
  virtual void bind_text(std::string_view text, bool outlives_statement) = 0;
  virtual void bind_blob(std::string_view bytes) = 0;
  virtual bool step() = 0;
  // Readies it for another use.
  virtual void finish() noexcept = 0;

  [[nodiscard]] virtual int columns() const = 0;
  [[nodiscard]] virtual ValueType type(int column) const = 0;
  [[nodiscard]] virtual std::int64_t integer(int column) const = 0;
  [[nodiscard]] virtual std::string_view text(int column) const = 0;
  [[nodiscard]] virtual std::int64_t changes() const = 0;
};

// A running statement. Views last until the next step. The same SQL cannot run twice at once.
class Rows {
 public:
  explicit Rows(Statement& statement) : statement_{&statement} {}
  Rows(Rows&& other) noexcept : statement_{std::exchange(other.statement_, nullptr)} {}
  Rows& operator=(Rows&&) = delete;
  ~Rows() {
    if (statement_ != nullptr) statement_->finish();
  }

  // Each binds the next `?`. Text is copied, unless bound with borrow().
  void bind(std::int64_t value) { statement_->bind_integer(value); }
  void bind(Time time) { bind(time.time_since_epoch().count()); }
  void bind(std::string_view text) { statement_->bind_text(text, false); }
  void bind(Blob blob) { statement_->bind_blob(blob.bytes); }
  void bind(std::nullopt_t /*null*/) { statement_->bind_null(); }
  template <typename T>
  void bind(const std::optional<T>& value) {
    value ? bind(*value) : bind(std::nullopt);
  }
  void borrow(std::string_view text) { statement_->bind_text(text, true); }

  bool next() { return statement_->step(); }
  [[nodiscard]] int columns() const { return statement_->columns(); }
  [[nodiscard]] ValueType type(int column) const { return statement_->type(column); }
  [[nodiscard]] bool is_null(int column) const { return type(column) == ValueType::null; }
  [[nodiscard]] std::int64_t integer(int column) const { return statement_->integer(column); }
  [[nodiscard]] Time time(int column) const { return Time{Micros{integer(column)}}; }
  // Also reads a blob.
  [[nodiscard]] std::string_view text(int column) const { return statement_->text(column); }
  [[nodiscard]] std::int64_t changes() const { return statement_->changes(); }

 private:
  Statement* statement_;
};

// One connection to SQLite or PostgreSQL, for one thread at a time. SQLite keeps each statement
// that it has prepared, so SQL must come from a bounded set of strings, with all values bound.
// Failures throw StorageError.
class Database {
 public:
  Database() = default;
  Database(const Database&) = delete;
  Database& operator=(const Database&) = delete;
  virtual ~Database() = default;

  template <typename... Values>
  [[nodiscard]] Rows query(std::string_view sql, const Values&... values) {
    return bound(prepare(sql), values...);
  }

  // Gives the number of rows changed.
  template <typename... Values>
  std::int64_t execute(std::string_view sql, const Values&... values) {
    Rows rows = query(sql, values...);
    rows.next();
    return rows.changes();
  }

  // As execute, but within a transaction it may wait to share a later statement's round trip.
  template <typename... Values>
  void queue(std::string_view sql, const Values&... values) {
    bound(prepare_queued(sql), values...).next();
  }

  // The quickest way to add many rows: bind every column, then call next(). Within a transaction
  // they are sent together, when a statement names the table or at the commit.
  template <typename... Values>
  [[nodiscard]] Rows new_row(std::string_view table, const Values&... values) {
    return bound(prepare_new_row(table), values...);
  }

  virtual void run_script(const std::string& sql) = 0;

  // A transaction whose reads all see one moment.
  virtual void begin_snapshot() = 0;
  virtual void commit() = 0;
  [[nodiscard]] virtual bool in_transaction() const = 0;
  // False once the server has closed the connection.
  [[nodiscard]] virtual bool is_open() { return true; }

 protected:
  virtual Statement& prepare(std::string_view sql) = 0;
  virtual Statement& prepare_queued(std::string_view sql) { return prepare(sql); }
  virtual Statement& prepare_new_row(std::string_view table) = 0;

 private:
  template <typename... Values>
  static Rows bound(Statement& statement, const Values&... values) {
    Rows rows{statement};
    (rows.bind(values), ...);
    return rows;
  }
};

}  // namespace weir
