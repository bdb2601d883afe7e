#include "storage/database.h"

#include <sqlite3.h>

namespace weir {
namespace {

constexpr int kBusyTimeoutMs = 5000;

void check(int code, sqlite3* connection) {
  if (code != SQLITE_OK) throw StorageError{sqlite3_errmsg(connection)};
}

void check(int code, sqlite3_stmt* statement) {
  if (code != SQLITE_OK) check(code, sqlite3_db_handle(statement));
}

// SQLite takes a null pointer for NULL, even with no length.
const char* never_null(std::string_view text) { return text.empty() ? "" : text.data(); }

}  // namespace

Rows::~Rows() { sqlite3_reset(statement_); }

void Rows::bind(std::int64_t value) {
  check(sqlite3_bind_int64(statement_, ++bound_, value), statement_);
}

void Rows::bind(std::string_view text) {
  check(sqlite3_bind_text64(statement_, ++bound_, never_null(text), text.size(), SQLITE_TRANSIENT,
                            SQLITE_UTF8),
        statement_);
}

void Rows::bind(Blob blob) {
  check(sqlite3_bind_blob64(statement_, ++bound_, never_null(blob.bytes), blob.bytes.size(),
                            SQLITE_TRANSIENT),
        statement_);
}

void Rows::bind(std::nullopt_t /*null*/) {
  check(sqlite3_bind_null(statement_, ++bound_), statement_);
}

void Rows::borrow(std::string_view text) {
  check(sqlite3_bind_text64(statement_, ++bound_, never_null(text), text.size(), SQLITE_STATIC,
                            SQLITE_UTF8),
        statement_);
}

bool Rows::next() {
  const int code = sqlite3_step(statement_);
  if (code != SQLITE_ROW && code != SQLITE_DONE) check(code, statement_);
  return code == SQLITE_ROW;
}

bool Rows::is_null(int column) const {
  return sqlite3_column_type(statement_, column) == SQLITE_NULL;
}

std::int64_t Rows::integer(int column) const { return sqlite3_column_int64(statement_, column); }

std::string_view Rows::text(int column) const {
  const auto* data = static_cast<const char*>(sqlite3_column_blob(statement_, column));
  return {data, static_cast<std::size_t>(sqlite3_column_bytes(statement_, column))};
}

Database::Database(const std::filesystem::path& file) {
  // Memory statistics put a global lock around every allocation.
  [[maybe_unused]] static const int configured = sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
  const int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX;
  if (const int code = sqlite3_open_v2(file.c_str(), &connection_, flags, nullptr);
      code != SQLITE_OK) {
    sqlite3_close(connection_);
    throw StorageError{sqlite3_errstr(code)};
  }
  sqlite3_busy_timeout(connection_, kBusyTimeoutMs);
}

Database::~Database() {
  for (const auto& [sql, statement] : statements_) sqlite3_finalize(statement);
  sqlite3_close(connection_);
}

void Database::run_script(const std::string& sql) {
  check(sqlite3_exec(connection_, sql.c_str(), nullptr, nullptr, nullptr), connection_);
}

bool Database::in_transaction() const { return sqlite3_get_autocommit(connection_) == 0; }

sqlite3_stmt* Database::prepare(std::string_view sql) {
  const auto found = statements_.find(absl::string_view{sql.data(), sql.size()});
  if (found != statements_.end()) return found->second;
  sqlite3_stmt* statement = nullptr;
  check(sqlite3_prepare_v3(connection_, sql.data(), static_cast<int>(sql.size()),
                           SQLITE_PREPARE_PERSISTENT, &statement, nullptr),
        connection_);
  statements_.emplace(sql, statement);
  return statement;
}

std::int64_t Database::changes() const { return sqlite3_changes64(connection_); }

}  // namespace weir
