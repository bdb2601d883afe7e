#pragma once

#include <map>

#include "storage/postgres_connection.h"

namespace weir {

// The advisory lock that a transaction holds while it writes: "weir" in ASCII.
inline constexpr std::int64_t kWriteLock = 0x77656972;

// Names are looked up in the schema `weir`. Within a transaction a SELECT is read through a cursor,
// so it may be as long as on SQLite.
class PostgresDatabase final : public Database {
 public:
  explicit PostgresDatabase(PostgresConnection connection, bool only_reads = false);
  ~PostgresDatabase() override;

  void run_script(const std::string& sql) override;
  void begin_snapshot() override;
  void commit() override { commit_after(""); }
  [[nodiscard]] bool in_transaction() const override { return in_transaction_; }
  [[nodiscard]] bool is_open() override { return connection_.is_open(); }

  // The transaction's first statement must take the write lock and set the search path.
  void begin_writing();
  // As query, with no cursor.
  [[nodiscard]] Rows query_once(std::string_view sql);
  // Runs `sql`, if it is not empty, in the commit's own round trip.
  void commit_after(const std::string& sql);
  void roll_back();
  // Whether this transaction has run anything but SELECT.
  [[nodiscard]] bool may_have_written() const { return may_have_written_; }
  // Drops the transaction under way.
  void reconnect(PostgresConnection connection);

 protected:
  Statement& prepare(std::string_view sql) override;
  Statement& prepare_queued(std::string_view sql) override;
  Statement& prepare_new_row(std::string_view table) override;

 private:
  class Query;
  enum class Use : std::uint8_t { at_once, cursor, queued, new_row };

  Statement& start_query(std::string_view sql, Use use);
  void send(const std::string& sql, const PostgresValues& values);
  void add_row(const std::string& table, const PostgresValues& values);
  void send_rows_then(const std::string& script);
  void end_transaction();

  PostgresConnection connection_;
  std::vector<std::unique_ptr<Query>> queries_;  // Each is reused once it has finished.
  std::map<std::string, std::string> new_rows_;  // By table, not yet sent.
  std::vector<std::string> finished_cursors_;
  std::uint64_t cursors_ = 0;
  bool only_reads_;
  bool in_transaction_ = false;
  bool may_have_written_ = false;
};

// A connection that waits for the server as long as it takes. Throws StorageError.
std::unique_ptr<PostgresDatabase> connect_postgres(const std::string& url);

}  // namespace weir
