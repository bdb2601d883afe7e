#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>

#include "storage/postgres_values.h"

struct pg_conn;
struct pg_result;

namespace weir {

// The server has said nothing for too long.
class ServerSilent : public StorageError {
 public:
  using StorageError::StorageError;
};

// Given how long the server has been silent, says whether to go on waiting.
using Patience = std::function<bool(Micros silence)>;

struct LibpqDeleter {
  void operator()(pg_conn* connection) const;
  void operator()(pg_result* result) const;
};
using PostgresResult = std::unique_ptr<pg_result, LibpqDeleter>;

// libpq with a bound on every wait. It keeps nothing in the server's session, so it works through a
// pooler in transaction mode. Failures throw StorageError, whose message never holds the password.
class PostgresConnection {
 public:
  PostgresConnection(const std::string& url, Patience patience);

  // Adds a statement to the pipeline.
  void send(const std::string& sql, const PostgresValues& values = {});
  // Runs the pipeline. Gives the last statement's result, in binary, or throws the first error.
  PostgresResult sync();
  // Runs statements that have no parameters. Each COPY FROM STDIN takes the next of `copies`.
  void run(const std::string& script, std::span<const std::string> copies = {});

  [[nodiscard]] std::size_t unsynced() const { return unsynced_; }
  // Looks, without waiting, whether the server has hung up.
  [[nodiscard]] bool is_open();

 private:
  pg_conn* connection();
  void check(int succeeded);
  PostgresResult next_result();
  void wait_for_server();

  std::unique_ptr<pg_conn, LibpqDeleter> connection_;  // Null once it is lost.
  Patience patience_;
  std::size_t unsynced_ = 0;
};

}  // namespace weir
