#pragma once

#include <string>
#include <string_view>

#include "config/config.h"

// Where and how a deployment is called. Errors' messages read on from a field's name.
namespace weir::config {

// An http or https URL with a host.
Result<> check_url(std::string_view url);

// `url` without a final slash or the path of an endpoint, which people often paste with it.
Result<std::string> read_api_base(std::string_view url);
// The same, with /v1 added unless the path already names a version.
Result<std::string> read_upstream(std::string_view url);

// Sets the URLs and cap_field from provider, model, api_base and api_version.
void resolve_calls(DeploymentConfig& deployment);

}  // namespace weir::config
