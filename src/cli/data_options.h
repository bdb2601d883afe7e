#pragma once

#include "cli/command.h"
#include "cli/commands.h"
#include "config/config.h"

// For commands that open a gateway's data themselves, as `weir serve` does.
namespace weir::cli {

// `own`, followed by --config, --data-dir and --json.
std::vector<Option> data_options(std::vector<Option> own);

// That of --config, else what the environment gives. Prints its problems, and throws on an error.
std::shared_ptr<const Config> config_given(const Arguments& given);

}  // namespace weir::cli
