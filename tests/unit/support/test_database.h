#pragma once

#include <cstdlib>
#include <string>

#include "storage/postgres.h"
#include "support/test_store.h"

namespace weir::test {

// The URL in WEIR_TEST_POSTGRES, or "". CTest runs the suites of storage with it and without.
inline std::string postgres_server() {
  const char* url = std::getenv("WEIR_TEST_POSTGRES");  // NOLINT(concurrency-mt-unsafe): never set.
  return url == nullptr ? "" : url;
}

inline bool is_on_postgres() { return !postgres_server().empty(); }

// A data directory and, if there is a server, a new database on it.
class TestDatabase {
 public:
  TestDatabase() {
    if (!is_on_postgres()) return;
    const std::string server = postgres_server();
    const std::string name = "test_" + std::to_string(random_number());
    PostgresConnection{server, [](Micros) { return true; }}.run("CREATE DATABASE " + name);
    url = server.substr(0, server.rfind('/') + 1) + name;
  }

  [[nodiscard]] Result<std::unique_ptr<Store>> open() const { return open_in(directory); }
  // As another node.
  [[nodiscard]] Result<std::unique_ptr<Store>> open_in(const TempDirectory& own) const {
    return Store::open({.directory = own.path, .database_url = url, .shares_counters = true});
  }

  TempDirectory directory;
  std::string url;
};

}  // namespace weir::test
