#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "config/config.h"
#include "config/environment.h"
#include "config/load.h"
#include "config/setting.h"
#include "config/unsupported.h"

// The steps of load_config, in the order in which they run.
namespace weir::config {

// A config on its way, with what later steps need from earlier ones.
struct Draft {
  Config config;
  Environment environment;
  std::filesystem::path folder;  // The file's, for the paths in it.
  std::optional<absl::TimeZone> zone;
  DeploymentConfig defaults;  // Timeouts and drop_params.
  std::optional<std::int64_t> default_parallel_requests;
};

// limits, plans, default_plans, overload, alerts, reconciliation, server and price_file.
void read_own_sections(Section& root, Draft& draft);
// general_settings, litellm_settings and router_settings.
void read_litellm_settings(Section& root, const Unsupported& unsupported, Draft& draft,
                           Report& report);
void read_redis_settings(Section& general, Section& router, Section& library, Draft& draft,
                         Report& report);
void read_router_settings(Section& section, Section& library, Draft& draft);
// Retries and timeouts, which router_settings gives to all deployments and each may set for itself.
void read_attempt_settings(Section& section, DeploymentConfig& deployment);
void read_model_list(const Setting& list, const Unsupported& unsupported, Draft& draft);
// What an entry's litellm_params add to each call or leave out: body members and headers.
void read_call_defaults(Section& params, DeploymentConfig& deployment);
// The flags, and what the environment adds by itself.
void add_outside_sources(const ConfigSources& sources, Draft& draft, Report& report);

std::optional<Nanodollars> read_dollars(const Setting& setting);
bool is_self_hosted(const DeploymentConfig& deployment);
// Works out whatever the deployment leaves open, its id included, and adds it.
void add_deployment(DeploymentConfig deployment, Config& config);

// The error's message reads on from the file's name.
Result<std::string> read_file(const std::filesystem::path& path, std::size_t mebibytes_max);
// Whether the text can be sent in a header, as a key must.
bool is_header_text(std::string_view text);
bool is_header_name(std::string_view text);
inline constexpr std::string_view kNotHeaderText = "must be printable ASCII, on one line";

}  // namespace weir::config
