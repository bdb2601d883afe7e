#include "storage/postgres.h"

#include <fmt/core.h>
#include <libpq-fe.h>

#include <algorithm>
#include <cstdlib>
#include <deque>

namespace weir {
namespace {

// Most statements want one row, and some want millions.
constexpr int kFirstFetch = 64;
constexpr int kLargestFetch = 4096;
constexpr std::size_t kQueuedMax = 1000;
constexpr std::size_t kNewRowBytesMax = std::size_t{4} << 20U;
constexpr std::size_t kFinishedCursorsMax = 16;
constexpr std::string_view kUseOurSchema = "SELECT set_config('search_path', 'weir', true)";

std::string with_numbered_parameters(std::string_view sql) {
  std::string numbered;
  int parameters = 0;
  bool is_quoted = false;
  for (const char letter : sql) {
    if (letter == '\'') is_quoted = !is_quoted;
    if (letter == '?' && !is_quoted) {
      numbered += '$' + std::to_string(++parameters);
    } else {
      numbered += letter;
    }
  }
  return numbered;
}

bool is_select(std::string_view sql) { return sql.starts_with("SELECT"); }

bool concerns_savepoint(std::string_view sql) {
  return sql.starts_with("SAVEPOINT") || sql.starts_with("ROLLBACK") || sql.starts_with("RELEASE");
}

}  // namespace

class PostgresDatabase::Query final : public Statement {
 public:
  explicit Query(PostgresDatabase& db) : db_{db} {}

  void start(std::string_view sql, Use use) {
    sql_ = use == Use::new_row ? std::string{sql} : with_numbered_parameters(sql);
    use_ = use;
    is_running_ = true;
  }
  [[nodiscard]] bool is_running() const { return is_running_; }

  void bind_null() override { values_.add_null(); }
  void bind_integer(std::int64_t value) override { values_.add_integer(value); }
  void bind_text(std::string_view text, bool /*outlives_statement*/) override {
    values_.add_text(text);
  }
  void bind_blob(std::string_view bytes) override { values_.add_blob(bytes); }

  bool step() override {
    originals_.clear();
    if (!result_) {
      run();
    } else if (++row_ == fetched_) {
      fetch(std::min(4 * fetched_, kLargestFetch));
    }
    return row_ < PQntuples(result_.get());
  }

  void finish() noexcept override {
    if (!cursor_.empty()) db_.finished_cursors_.push_back(std::exchange(cursor_, {}));
    values_.clear();
    result_.reset();
    row_ = fetched_ = 0;
    is_running_ = false;
  }

  [[nodiscard]] int columns() const override { return PQnfields(result_.get()); }
  [[nodiscard]] ValueType type(int column) const override {
    if (PQgetisnull(result_.get(), row_, column) == 1) return ValueType::null;
    return value_type_of(PQftype(result_.get(), column));
  }
  [[nodiscard]] std::int64_t integer(int column) const override {
    return integer_of(PQftype(result_.get(), column), bytes(column));
  }
  [[nodiscard]] std::string_view text(int column) const override {
    const std::string_view stored = bytes(column);
    if (!may_hold_stand_ins(stored) || type(column) != ValueType::text) return stored;
    return originals_.emplace_back(original_form(stored));
  }
  [[nodiscard]] std::int64_t changes() const override {
    return std::strtoll(PQcmdTuples(result_.get()), nullptr, 10);
  }

 private:
  void run() {
    if (use_ == Use::new_row) {
      db_.add_row(sql_, values_);
    } else if (use_ == Use::cursor) {
      cursor_ = fmt::format("c{}", ++db_.cursors_);
      db_.send(fmt::format("DECLARE {} NO SCROLL CURSOR FOR {}", cursor_, sql_), values_);
      fetch(kFirstFetch);
    } else {
      db_.send(sql_, values_);
      if (use_ == Use::at_once || db_.connection_.unsynced() >= kQueuedMax) {
        result_ = db_.connection_.sync();
      }
    }
  }

  void fetch(int rows) {
    db_.connection_.send(fmt::format("FETCH {} FROM {}", rows, cursor_));
    result_ = db_.connection_.sync();
    fetched_ = rows;
    row_ = 0;
  }

  [[nodiscard]] std::string_view bytes(int column) const {
    return {PQgetvalue(result_.get(), row_, column),
            static_cast<std::size_t>(PQgetlength(result_.get(), row_, column))};
  }

  PostgresDatabase& db_;
  std::string sql_;  // For a new row, its table.
  Use use_ = Use::at_once;
  bool is_running_ = false;
  PostgresValues values_;
  std::string cursor_;
  PostgresResult result_;
  int row_ = 0;
  int fetched_ = 0;  // How many rows were asked for. If they all came, there may be more.
  mutable std::deque<std::string> originals_;  // Of this row's texts.
};

PostgresDatabase::PostgresDatabase(PostgresConnection connection, bool only_reads)
    : connection_{std::move(connection)}, only_reads_{only_reads} {}

PostgresDatabase::~PostgresDatabase() = default;

Statement& PostgresDatabase::prepare(std::string_view sql) {
  may_have_written_ |= !is_select(sql);
  return start_query(sql, in_transaction_ && is_select(sql) ? Use::cursor : Use::at_once);
}

Statement& PostgresDatabase::prepare_queued(std::string_view sql) {
  may_have_written_ |= !concerns_savepoint(sql);
  return start_query(sql, in_transaction_ ? Use::queued : Use::at_once);
}

Statement& PostgresDatabase::prepare_new_row(std::string_view table) {
  may_have_written_ = true;
  return start_query(table, Use::new_row);
}

Statement& PostgresDatabase::start_query(std::string_view sql, Use use) {
  const auto idle = std::ranges::find(queries_, false, &Query::is_running);
  Query& query =
      idle != queries_.end() ? **idle : *queries_.emplace_back(std::make_unique<Query>(*this));
  query.start(sql, use);
  return query;
}

void PostgresDatabase::send(const std::string& sql, const PostgresValues& values) {
  const bool ends_cursors = concerns_savepoint(sql);
  const auto is_named = [&](const auto& rows) { return sql.find(rows.first) != std::string::npos; };
  if (ends_cursors || std::ranges::any_of(new_rows_, is_named)) send_rows_then("");
  // A short transaction leaves them for its end to close.
  if (ends_cursors || finished_cursors_.size() >= kFinishedCursorsMax) {
    for (const std::string& cursor : std::exchange(finished_cursors_, {})) {
      connection_.send("CLOSE " + cursor);
    }
  }
  // What is sent before one sync is a transaction of its own.
  if (!in_transaction_) connection_.send(std::string{kUseOurSchema});
  connection_.send(sql, values);
}

void PostgresDatabase::add_row(const std::string& table, const PostgresValues& values) {
  std::string& rows = new_rows_[table];
  values.copy_to(rows);
  if (!in_transaction_ || rows.size() >= kNewRowBytesMax) send_rows_then("");
}

void PostgresDatabase::send_rows_then(const std::string& script) {
  std::string statements;
  std::vector<std::string> copies;
  for (const auto& [table, rows] : std::exchange(new_rows_, {})) {
    statements += fmt::format("COPY weir.{} FROM STDIN (FORMAT binary);", table);
    copies.push_back(copy_data(rows));
  }
  if (!statements.empty() || !script.empty()) connection_.run(statements + script, copies);
}

void PostgresDatabase::run_script(const std::string& sql) {
  may_have_written_ = true;
  send_rows_then(in_transaction_ ? sql : fmt::format("{};{}", kUseOurSchema, sql));
}

void PostgresDatabase::begin_snapshot() {
  end_transaction();
  connection_.send(
      fmt::format("BEGIN ISOLATION LEVEL REPEATABLE READ{}", only_reads_ ? " READ ONLY" : ""));
  connection_.send(fmt::format("{}, set_config('jit', 'off', true)", kUseOurSchema));
  in_transaction_ = true;
}

void PostgresDatabase::begin_writing() {
  end_transaction();
  // So that statements after the lock see all that was committed before it.
  connection_.send("BEGIN ISOLATION LEVEL READ COMMITTED");
  in_transaction_ = true;
}

Rows PostgresDatabase::query_once(std::string_view sql) {
  return Rows{start_query(sql, Use::at_once)};
}

void PostgresDatabase::commit_after(const std::string& sql) {
  if (new_rows_.empty()) {
    if (!sql.empty()) connection_.send(sql);
    connection_.send("COMMIT");
    connection_.sync();
  } else {
    send_rows_then(sql + ";COMMIT");
  }
  end_transaction();
}

void PostgresDatabase::roll_back() {
  end_transaction();
  connection_.run("ROLLBACK");
}

void PostgresDatabase::reconnect(PostgresConnection connection) {
  end_transaction();
  connection_ = std::move(connection);
}

void PostgresDatabase::end_transaction() {
  new_rows_.clear();
  finished_cursors_.clear();
  in_transaction_ = may_have_written_ = false;
}

std::unique_ptr<PostgresDatabase> connect_postgres(const std::string& url) {
  return std::make_unique<PostgresDatabase>(
      PostgresConnection{url, [](Micros /*silence*/) { return true; }});
}

}  // namespace weir
