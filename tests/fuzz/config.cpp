#include <sys/mman.h>
#include <unistd.h>

#include <fstream>

#include "config/document.h"
#include "config/load.h"
#include "fuzz.h"
#include "limits/limit_json.h"

namespace weir::fuzz {
namespace {

bool names_a_file(const config::Node& node) {
  return node.key.ends_with("_file") || std::ranges::any_of(node.children, names_a_file);
}

LoadedConfig load_text(std::string_view yaml) {
  static const std::string kPath = "/proc/self/fd/" + std::to_string(memfd_create("config", 0));
  std::ofstream{kPath, std::ios::binary} << yaml;
  return load_config({.file = kPath, .environment = [](const std::string& name) {
                        return name == "KEY" ? std::optional<std::string>{"sk-1"} : std::nullopt;
                      }});
}

void require_read_back(const std::vector<Limit>& limits) {
  for (const Limit& limit : limits) {
    require(limit.limit >= 0 && limit.limit <= kAmountMax && limit.burst <= kAmountMax);
    std::vector<Error> problems;
    const std::vector<Limit> read =
        read_limits(boost::json::array{limit_json(limit)}, "", problems);
    require(read == std::vector{limit}, limit.text());
  }
}

}  // namespace

void fuzz_config(std::string_view input) {
  config::Report unused{""};
  const std::optional<config::Node> document = config::parse_document(input, unused);
  if (document && names_a_file(*document)) return;  // It would open whatever path was made up.

  const LoadedConfig loaded = load_text(input);
  require(loaded.errors.empty() == (loaded.config != nullptr));
  for (const auto* messages : {&loaded.errors, &loaded.warnings}) {
    for (const std::string& message : *messages) {
      require(message.find_first_of("\r\n") == std::string::npos, message);
    }
  }
  if (!loaded.config) return;
  require_read_back(loaded.config->limits);
  for (const DeploymentConfig& deployment : loaded.config->deployments) {
    require_read_back(deployment.limits);
    for (const auto& [name, price] : deployment.prices) require(price >= 0, name);
    for (const std::string& url : deployment.urls) {
      require(url.find_first_of("\r\n ") == std::string::npos, url);
    }
  }
}

}  // namespace weir::fuzz
