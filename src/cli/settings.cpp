#include "cli/settings.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>

#include "config/load.h"
#include "core/crypto.h"
#include "core/log.h"
#include "routing/catalogue.h"
#include "routing/router.h"
#include "storage/roll_call.h"

namespace weir {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMasterKeyBytes = 24;

std::optional<std::string> read_environment(const std::string& name) {
  const char* value = std::getenv(name.c_str());  // NOLINT(concurrency-mt-unsafe): never set.
  if (value == nullptr) return std::nullopt;
  return value;
}

void report_error(std::string_view error, bool is_reload) {
  is_reload ? log::error("{}", error) : fmt::print(stderr, "error: {}\n", error);
}

void write_private(const fs::path& path, std::string_view text) {
  const int file = ::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_SYNC | O_CLOEXEC, 0600);
  if (file < 0 || ::write(file, text.data(), text.size()) != std::ssize(text)) {
    throw std::system_error{errno, std::generic_category(), "cannot write " + path.string()};
  }
  ::close(file);
}

}  // namespace

std::shared_ptr<const Config> read_config(const ServeOptions& options, bool is_reload) {
  ConfigSources sources{
      .upstream = options.upstream, .budget = options.budget, .environment = read_environment};
  if (!options.config_file.empty()) sources.file = options.config_file;
  const LoadedConfig loaded = load_config(sources);
  for (const std::string& warning : loaded.warnings) {
    is_reload ? log::warning("{}", warning) : fmt::print(stderr, "warning: {}\n", warning);
  }
  for (const std::string& error : loaded.errors) report_error(error, is_reload);
  return loaded.config;
}

std::unique_ptr<Store> open_store(const Config& config, const fs::path& directory) {
  const StoreOptions options{.directory = directory,
                             .database_url = config.database_url,
                             .shares_counters = config.redis.has_value()};
  refuse_stale_directory(options);
  return Store::open(options).value();
}

std::shared_ptr<const Config> read_config_to_serve(const ServeOptions& options, bool is_reload) {
  std::shared_ptr<const Config> config = read_config(options, is_reload);
  if (!config || !config->redis || !config->master_key.empty()) return config;
  report_error(
      "a cluster needs a master key that every node shares, so none is generated. Set "
      "general_settings.master_key or WEIR_MASTER_KEY",
      is_reload);
  return nullptr;
}

MasterKey find_master_key(const Config& config, const std::string& data_directory) {
  if (!config.master_key.empty()) return {.secret = config.master_key};
  MasterKey key{.file = fs::path{data_directory} / "master_key"};
  std::ifstream file{key.file};
  if (!file && errno != ENOENT) {
    throw std::system_error{errno, std::generic_category(), "cannot read " + key.file};
  }
  file >> key.secret;
  if (key.secret.empty()) {
    key.secret = "sk-" + to_hex(random_bytes(kMasterKeyBytes));
    key.is_new = true;
    write_private(key.file, key.secret + "\n");
  }
  return key;
}

int check(const std::string& config_file) {
  const std::shared_ptr<const Config> config = read_config_to_serve({.config_file = config_file});
  if (!config) return EXIT_FAILURE;
  Router router;
  const auto catalogue = Catalogue::build(config, {}, router).value();
  fmt::print("{} is valid. Deployments: {}. Plans: {}.\n", config_file, config->deployments.size(),
             config->plans.size());
  return EXIT_SUCCESS;
}

}  // namespace weir
