#pragma once

#include <cstdint>
#include <string>

// The subcommands. Each gives the process's exit code.
namespace weir {

struct ServeOptions {
  std::string config_file;
  std::string host = "127.0.0.1";
  std::uint16_t port = 4000;
  std::string data_directory = "weir-data";
  int workers = 0;  // 0: one a core.
  std::string upstream;
  std::string budget;
  std::int64_t spool_limit = 1'000'000;
};

int serve(const ServeOptions& options);
int check(const std::string& config_file);

}  // namespace weir
