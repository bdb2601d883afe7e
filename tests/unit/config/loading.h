#pragma once

#include <gmock/gmock.h>
#include <unistd.h>

#include <fstream>
#include <map>

#include "config/load.h"

namespace weir {

// Loads config files from a folder of the test's own, with an environment of its own.
class Loading : public testing::Test {
 protected:
  Loading() { std::filesystem::create_directories(folder); }
  ~Loading() override { std::filesystem::remove_all(folder); }

  void write(std::string_view name, std::string_view text) const {
    std::ofstream{folder / name} << text;
  }

  LoadedConfig load() {
    sources.environment = [this](const std::string& name) {
      return variables.contains(name) ? std::optional{variables[name]} : std::nullopt;
    };
    return load_config(sources);
  }

  LoadedConfig load(std::string_view yaml) {
    write("config.yaml", yaml);
    sources.file = folder / "config.yaml";
    return load();
  }

  Config config_of(std::string_view yaml) {
    const LoadedConfig loaded = load(yaml);
    EXPECT_THAT(loaded.errors, testing::IsEmpty());
    return loaded.config ? *loaded.config : Config{};
  }

  DeploymentConfig deployment_of(const std::string& params) {
    return config_of("model_list: [{model_name: 'm*', litellm_params: {" + params + "}}]")
        .deployments.at(0);
  }

  std::filesystem::path folder =
      std::filesystem::temp_directory_path() / ("weir-config-test-" + std::to_string(getpid()));
  std::map<std::string, std::string> variables;
  ConfigSources sources;
};

inline std::vector<std::string> texts_of(const std::vector<Limit>& limits) {
  std::vector<std::string> texts;
  texts.reserve(limits.size());
  for (const Limit& limit : limits) texts.push_back(limit.text());
  return texts;
}

// Matches a list of messages that hold these texts, one each and in order.
template <typename... Texts>
auto say(Texts... texts) {
  return testing::ElementsAre(testing::HasSubstr(texts)...);
}

}  // namespace weir
