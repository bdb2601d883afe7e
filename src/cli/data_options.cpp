#include "cli/data_options.h"

#include "cli/display.h"
#include "cli/settings.h"

namespace weir::cli {

std::vector<Option> data_options(std::vector<Option> own) {
  own.push_back({"-c,--config", "The gateway's config.yaml"});
  own.push_back({.spelling = "--data-dir",
                 .help = "The gateway's data directory",
                 .usual = ServeOptions{}.data_directory});
  own.push_back(json_option());
  return own;
}

std::shared_ptr<const Config> config_given(const Arguments& given) {
  std::shared_ptr<const Config> config = read_config({.config_file = given.text("config")});
  if (!config) throw Failure{Exit::failed, "The config has errors"};
  return config;
}

}  // namespace weir::cli
