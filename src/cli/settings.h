#pragma once

#include <memory>
#include <string>

#include "cli/commands.h"
#include "config/config.h"
#include "storage/store.h"

namespace weir {

// Loads the config and prints its problems, or at a reload logs them. Null if it cannot be used.
std::shared_ptr<const Config> read_config(const ServeOptions& options, bool is_reload = false);
// As read_config, with what only a gateway needs of it.
std::shared_ptr<const Config> read_config_to_serve(const ServeOptions& options,
                                                   bool is_reload = false);

// As a node whose data directory this is. Throws.
std::unique_ptr<Store> open_store(const Config& config, const std::filesystem::path& directory);

struct MasterKey {
  std::string secret;
  std::string file;  // Where it is kept, unless the operator gave it.
  bool is_new = false;
};

// The config's, else the data directory's, which is generated the first time. Throws.
MasterKey find_master_key(const Config& config, const std::string& data_directory);

}  // namespace weir
