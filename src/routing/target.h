#pragma once

#include <memory>
#include <optional>
#include <string>

#include "config/config.h"
#include "http/client.h"
#include "protocols/request.h"
#include "routing/count_ratio.h"

namespace weir {

// For requests that name no version of their own.
inline constexpr std::string_view kAnthropicVersion = "2023-06-01";

// One model at one deployment, with all that a call to it needs worked out beforehand.
struct Target {
  // How to reach it in one protocol.
  struct Door {
    std::string url;
    std::shared_ptr<const http::Endpoint> endpoint;  // Null for the demo model.
    http::HeaderLines headers;
    std::vector<std::string> dropped_params;
  };

  const DeploymentConfig* deployment = nullptr;
  std::string name;        // What callers ask for.
  std::string model;       // The provider's name for it.
  std::string model_json;  // The same, quoted.
  std::array<Door, kProtocols.size()> doors;
  ModelFacts facts;
  ModelTraits traits;
  std::shared_ptr<CountRatio> ratio = std::make_shared<CountRatio>();

  [[nodiscard]] bool speaks(Protocol protocol) const { return deployment->protocols.has(protocol); }
  [[nodiscard]] const Door& door(Protocol protocol) const {
    return doors.at(static_cast<std::size_t>(protocol));
  }
  // For a route below the protocol's own. `path` and `query` are encoded already.
  [[nodiscard]] Result<std::shared_ptr<const http::Endpoint>> endpoint_below(
      Protocol protocol, std::string_view path, std::string_view query) const;
  // Whether a call that was rewritten, priced and held for `other` can be sent here as it is.
  [[nodiscard]] bool serves_like(const Target& other) const;
  [[nodiscard]] std::unique_ptr<http::ClientCall> make_call() const;
};

// The pattern `to`, its * filled with what the * of `from` matches in `name`.
std::string transpose(std::string_view name, std::string_view from, const std::string& to);

// Whether a caller's text can go into a URL's path without steering it to another route.
bool is_path_segment(std::string_view text);

// `name` is what the caller asked for. `context_tokens` is what the upstream says of it, or 0.
Result<Target> make_target(const Config& config, const DeploymentConfig& deployment,
                           std::string_view name, std::int64_t context_tokens);

// What every request to the deployment carries: its key, and never the caller's.
http::HeaderLines upstream_headers(const DeploymentConfig& deployment, Protocol protocol);

// The refusal of a model with no price, with the YAML that gives it one.
Error unpriced_model(std::string_view name);

}  // namespace weir
