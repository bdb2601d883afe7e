#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "config/config.h"

namespace weir {

// What the command line and the environment add to the file.
struct ConfigSources {
  std::optional<std::filesystem::path> file;
  std::string upstream;  // --upstream URL
  std::string budget;    // --budget 20/day
  std::function<std::optional<std::string>(const std::string&)> environment;
};

struct LoadedConfig {
  std::shared_ptr<const Config> config;  // Null if there are errors.
  // Each is one line for a person: "config.yaml:12: …".
  std::vector<std::string> errors;
  std::vector<std::string> warnings;
};

LoadedConfig load_config(const ConfigSources& sources);

}  // namespace weir
