#include "storage/sqlite.h"

#include <absl/container/flat_hash_map.h>
#include <fmt/core.h>
#include <sqlite3.h>
#include <sys/stat.h>
#include <unistd.h>

#include <system_error>

#include "core/turns.h"
#include "storage/backend.h"
#include "storage/checkpointer.h"
#include "storage/schema.h"

namespace weir {
namespace {

constexpr int kBusyTimeoutMs = 5000;
constexpr unsigned kRowsBetweenPauses = 16;

DamagedDatabase damage_to(const std::filesystem::path& file, std::string_view sign) {
  return DamagedDatabase{fmt::format("{} is damaged ({}); stop weir and restore it from a backup",
                                     file.filename().string(), sign)};
}

void check(int code, sqlite3* connection) {
  if (code == SQLITE_OK) return;
  const int last_errno = errno;  // SQLite does not keep it for a commit that fails.
  std::string message = sqlite3_errmsg(connection);
  if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB) {
    throw damage_to(sqlite3_db_filename(connection, "main"), message);
  }
  if (code == SQLITE_IOERR || code == SQLITE_CANTOPEN) {
    const int kept = sqlite3_system_errno(connection);
    message += ": " + std::generic_category().message(kept != 0 ? kept : last_errno);
  }
  throw StorageError{message};
}

bool is_empty_file(const std::filesystem::path& file) {
  std::error_code absent;
  return std::filesystem::file_size(file, absent) == 0;
}

ssize_t write_in_turn(int file, const void* bytes, std::size_t size, off64_t offset) {
  give_way();
  return ::pwrite64(file, bytes, size, offset);
}

int configure_sqlite() {
  // Memory statistics put a global lock around every allocation.
  sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
  // A checkpoint takes milliseconds, and its writes are the only places where it can pause.
  sqlite3_vfs* files = sqlite3_vfs_find(nullptr);
  return files->xSetSystemCall(files, "pwrite64",
                               reinterpret_cast<sqlite3_syscall_ptr>(write_in_turn));
}

// SQLite takes a null pointer for NULL, even with no length.
const char* never_null(std::string_view text) { return text.empty() ? "" : text.data(); }

class SqliteStatement final : public Statement {
 public:
  SqliteStatement(sqlite3* connection, std::string_view sql) : connection_{connection} {
    check(sqlite3_prepare_v3(connection, sql.data(), static_cast<int>(sql.size()),
                             SQLITE_PREPARE_PERSISTENT, &statement_, nullptr),
          connection);
  }
  SqliteStatement(const SqliteStatement&) = delete;
  SqliteStatement& operator=(const SqliteStatement&) = delete;
  ~SqliteStatement() override { sqlite3_finalize(statement_); }

  void bind_null() override { check(sqlite3_bind_null(statement_, ++bound_), connection_); }
  void bind_integer(std::int64_t value) override {
    check(sqlite3_bind_int64(statement_, ++bound_, value), connection_);
  }
  void bind_text(std::string_view text, bool outlives_statement) override {
    check(sqlite3_bind_text64(statement_, ++bound_, never_null(text), text.size(),
                              outlives_statement ? SQLITE_STATIC : SQLITE_TRANSIENT, SQLITE_UTF8),
          connection_);
  }
  void bind_blob(std::string_view bytes) override {
    check(sqlite3_bind_blob64(statement_, ++bound_, never_null(bytes), bytes.size(),
                              SQLITE_TRANSIENT),
          connection_);
  }

  bool step() override {
    if (++steps_ % kRowsBetweenPauses == 0) give_way();
    const int code = sqlite3_step(statement_);
    if (code != SQLITE_ROW && code != SQLITE_DONE) check(code, connection_);
    return code == SQLITE_ROW;
  }
  void finish() noexcept override {
    sqlite3_reset(statement_);
    bound_ = 0;
  }

  [[nodiscard]] int columns() const override { return sqlite3_column_count(statement_); }
  [[nodiscard]] ValueType type(int column) const override {
    const int type = sqlite3_column_type(statement_, column);
    if (type == SQLITE_NULL) return ValueType::null;
    if (type == SQLITE_INTEGER) return ValueType::integer;
    return type == SQLITE_BLOB ? ValueType::blob : ValueType::text;
  }
  [[nodiscard]] std::int64_t integer(int column) const override {
    return sqlite3_column_int64(statement_, column);
  }
  [[nodiscard]] std::string_view text(int column) const override {
    const auto* data = static_cast<const char*>(sqlite3_column_blob(statement_, column));
    return {data, static_cast<std::size_t>(sqlite3_column_bytes(statement_, column))};
  }
  [[nodiscard]] std::int64_t changes() const override { return sqlite3_changes64(connection_); }

 private:
  sqlite3* connection_;
  sqlite3_stmt* statement_ = nullptr;
  int bound_ = 0;
  unsigned steps_ = 0;
};

class SqliteDatabase final : public Database {
 public:
  explicit SqliteDatabase(const std::filesystem::path& file) {
    [[maybe_unused]] static const int configured = configure_sqlite();
    // SQLite would let everyone read it. If this fails, so does the opening.
    ::mknod(file.c_str(), S_IFREG | S_IRUSR | S_IWUSR, 0);
    const int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX;
    try {
      const int code = sqlite3_open_v2(file.c_str(), &connection_, flags, nullptr);
      check(code, connection_);
    } catch (const StorageError&) {
      sqlite3_close(connection_);
      throw;
    }
    sqlite3_busy_timeout(connection_, kBusyTimeoutMs);
  }
  ~SqliteDatabase() override {
    checkpointer_.reset();
    statements_.clear();
    sqlite3_close(connection_);
  }

  // SQLite settles for reading a file that it cannot write, and stays so whatever becomes of that.
  [[nodiscard]] bool is_read_only() const { return sqlite3_db_readonly(connection_, "main") == 1; }

  void checkpoint_in_background() { checkpointer_.emplace(connection_); }

  void run_script(const std::string& sql) override {
    check(sqlite3_exec(connection_, sql.c_str(), nullptr, nullptr, nullptr), connection_);
  }
  void begin_snapshot() override { execute("BEGIN"); }
  void commit() override { execute("COMMIT"); }
  [[nodiscard]] bool in_transaction() const override {
    return sqlite3_get_autocommit(connection_) == 0;
  }

 protected:
  Statement& prepare(std::string_view sql) override {
    auto& statement = statements_[absl::string_view{sql.data(), sql.size()}];
    if (!statement) statement = std::make_unique<SqliteStatement>(connection_, sql);
    return *statement;
  }

  Statement& prepare_new_row(std::string_view table) override {
    auto& statement = statements_[absl::string_view{table.data(), table.size()}];
    if (statement) return *statement;
    const SqliteStatement all{connection_, fmt::format("SELECT * FROM {}", table)};
    std::string sql = fmt::format("INSERT INTO {} VALUES (?", table);
    for (int column = 1; column < all.columns(); ++column) sql += ",?";
    statement = std::make_unique<SqliteStatement>(connection_, sql + ")");
    return *statement;
  }

 private:
  sqlite3* connection_ = nullptr;
  std::optional<Checkpointer> checkpointer_;
  // By their SQL, or by the table that they add a row to.
  absl::flat_hash_map<std::string, std::unique_ptr<SqliteStatement>> statements_;
};

}  // namespace

std::unique_ptr<Database> open_sqlite(const std::filesystem::path& file) {
  return std::make_unique<SqliteDatabase>(file);
}

std::unique_ptr<Database> open_sqlite_for_writing(const std::filesystem::path& file) {
  // SQLite would take it for a new one, and so forget all use.
  if (is_empty_file(file)) throw damage_to(file, "it is empty");
  try {
    auto db = std::make_unique<SqliteDatabase>(file);
    if (db->is_read_only()) throw StorageError{file.filename().string() + " is read-only"};
    db->run_script(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = FAST;"
        "PRAGMA cache_size = -16384; PRAGMA journal_size_limit = 67108864;"
        "PRAGMA temp_store = MEMORY");
    create_sqlite_schema(*db);
    db->checkpoint_in_background();
    return db;
  } catch (const StorageError&) {
    if (is_empty_file(file)) std::filesystem::remove(file);
    throw;
  }
}

}  // namespace weir
