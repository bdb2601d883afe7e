#include "storage/postgres_connection.h"

#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <libpq-fe.h>
#include <poll.h>

#include <algorithm>
#include <array>
#include <vector>

namespace weir {
namespace {

constexpr int kPatienceCheckMs = 100;
constexpr int kBinary = 1;

std::string on_one_line(const char* message) {
  return absl::StrJoin(absl::StrSplit(message, absl::ByAnyChar(" \t\n"), absl::SkipEmpty()), " ");
}

// A URL written for LiteLLM may have options that only Prisma knows.
std::string without_prisma_options(const std::string& url) {
  constexpr std::array<absl::string_view, 6> kPrismaOnly{"schema",         "connection_limit",
                                                         "pool_timeout",   "pgbouncer",
                                                         "socket_timeout", "statement_cache_size"};
  const std::size_t query = url.rfind('?');
  if (query == std::string::npos) return url;
  std::vector<std::string> options = absl::StrSplit(url.substr(query + 1), '&');
  std::erase_if(options, [&](const std::string& option) {
    return std::ranges::count(kPrismaOnly, option.substr(0, option.find('='))) > 0;
  });
  return url.substr(0, query + 1) + absl::StrJoin(options, "&");
}

// With a bare @ or / in the password, libpq takes part of it for a name, which its errors quote.
bool is_misread(const PQconninfoOption& option) {
  if (option.val == nullptr) return false;
  const std::string_view name = option.keyword;
  const std::string_view value = option.val;
  if (name == "port") return value.find_first_not_of("0123456789,") != std::string_view::npos;
  return (name == "host" || name == "dbname") && value.find('@') != std::string_view::npos;
}

void check_postgres_url(const std::string& url) {
  const std::unique_ptr<PQconninfoOption, decltype(&PQconninfoFree)> options{
      PQconninfoParse(url.c_str(), nullptr), PQconninfoFree};
  bool is_valid = options && (url.starts_with("postgresql://") || url.starts_with("postgres://"));
  for (const auto* option = options.get(); is_valid && option->keyword != nullptr; ++option) {
    is_valid = !is_misread(*option);
  }
  if (is_valid) return;
  throw StorageError{
      "the URL must be postgresql://USER:PASSWORD@HOST:PORT/DATABASE, with any of @ / ? % in the "
      "password percent-encoded, and only libpq's options after a ?"};
}

// Gives "" for a result that is no error.
std::string error_of(const PGresult* result) {
  if (PQresultStatus(result) != PGRES_FATAL_ERROR) return "";
  const char* primary = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
  return on_one_line(primary != nullptr ? primary : PQresultErrorMessage(result));
}

}  // namespace

void LibpqDeleter::operator()(pg_conn* connection) const { PQfinish(connection); }

void LibpqDeleter::operator()(pg_result* result) const { PQclear(result); }

PostgresConnection::PostgresConnection(const std::string& url, Patience patience)
    : patience_{std::move(patience)} {
  const std::string address = without_prisma_options(url);
  check_postgres_url(address);
  // The URL overrides what comes before it.
  const std::array<const char*, 5> names{"connect_timeout", "application_name", "dbname",
                                         "client_encoding", nullptr};
  const std::array<const char*, 5> values{"3", "weir", address.c_str(), "UTF8", nullptr};
  connection_.reset(PQconnectdbParams(names.data(), values.data(), 1));
  check(static_cast<int>(PQstatus(connection()) == CONNECTION_OK));
  check(static_cast<int>(PQsetnonblocking(connection(), 1) == 0));
  PQsetNoticeProcessor(connection(), [](void* /*context*/, const char* /*notice*/) {}, nullptr);
}

pg_conn* PostgresConnection::connection() {
  if (!connection_) throw StorageError{"the connection was lost"};
  return connection_.get();
}

void PostgresConnection::check(int succeeded) {
  if (succeeded == 1) return;
  const auto lost = std::move(connection_);
  throw StorageError{on_one_line(PQerrorMessage(lost.get()))};
}

// The first read may find only the server's last words, and the second the end.
bool PostgresConnection::is_open() {
  return connection_ && PQconsumeInput(connection()) == 1 && PQconsumeInput(connection()) == 1;
}

void PostgresConnection::send(const std::string& sql, const PostgresValues& values) {
  std::vector<Oid> types;
  std::vector<const char*> data;
  std::vector<int> sizes;
  for (const PostgresValues::Field& field : values.fields()) {
    types.push_back(field.type);
    data.push_back(values.data(field));
    sizes.push_back(field.size);
  }
  const std::vector<int> formats(types.size(), kBinary);
  if (unsynced_++ == 0) check(PQenterPipelineMode(connection()));
  check(PQsendQueryParams(connection(), sql.c_str(), static_cast<int>(types.size()), types.data(),
                          data.data(), sizes.data(), formats.data(), kBinary));
}

PostgresResult PostgresConnection::sync() {
  if (std::exchange(unsynced_, 0) == 0) return nullptr;
  check(PQpipelineSync(connection()));
  PostgresResult last;
  std::string error;
  while (true) {
    PostgresResult result = next_result();
    if (!result) continue;  // Between two statements.
    if (PQresultStatus(result.get()) == PGRES_PIPELINE_SYNC) break;
    if (error.empty()) error = error_of(result.get());
    last = std::move(result);
  }
  check(PQexitPipelineMode(connection()));
  if (!error.empty()) throw StorageError{error};
  return last;
}

void PostgresConnection::run(const std::string& script, std::span<const std::string> copies) {
  sync();
  check(PQsendQuery(connection(), script.c_str()));
  std::string error;
  while (const PostgresResult result = next_result()) {
    if (error.empty()) error = error_of(result.get());
    if (PQresultStatus(result.get()) != PGRES_COPY_IN) continue;
    const std::string& data = copies.front();
    check(PQputCopyData(connection(), data.data(), static_cast<int>(data.size())));
    check(PQputCopyEnd(connection(), nullptr));
    copies = copies.subspan(1);
  }
  if (!error.empty()) throw StorageError{error};
}

PostgresResult PostgresConnection::next_result() {
  while (PQisBusy(connection()) == 1) wait_for_server();
  check(static_cast<int>(PQstatus(connection()) == CONNECTION_OK));
  return PostgresResult{PQgetResult(connection())};
}

void PostgresConnection::wait_for_server() {
  const int unsent = PQflush(connection());
  check(static_cast<int>(unsent >= 0));
  if (PQisBusy(connection()) == 0) return;  // Sending also reads.
  pollfd socket{.fd = PQsocket(connection()),
                .events = static_cast<short>(unsent == 0 ? POLLIN : POLLIN | POLLOUT)};
  const auto since = std::chrono::steady_clock::now();
  while (::poll(&socket, 1, kPatienceCheckMs) <= 0) {
    if (patience_(std::chrono::floor<Micros>(std::chrono::steady_clock::now() - since))) continue;
    connection_.reset();
    throw ServerSilent{"PostgreSQL does not answer"};
  }
  check(PQconsumeInput(connection()));
}

}  // namespace weir
