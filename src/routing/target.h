#pragma once

#include <memory>
#include <optional>
#include <string>

#include "accounts/caller.h"
#include "config/config.h"
#include "http/client.h"
#include "tokens/tokenizer.h"

namespace weir {

// One model at one deployment, with all that a call to it needs worked out beforehand.
struct Target {
  const DeploymentConfig* deployment = nullptr;
  std::string model_json;                          // The provider's name for it, quoted.
  std::shared_ptr<const http::Endpoint> endpoint;  // Null for the demo model.
  http::HeaderLines headers;
  ModelFacts facts;
  VocabularyChoice vocabulary;
  std::optional<Party> party;  // The deployment's own limits, if it has any.

  [[nodiscard]] std::unique_ptr<http::ClientCall> make_call() const;
};

// `name` is what the caller asked for. `context_tokens` is what the upstream says of it, or 0.
Result<Target> make_target(const Config& config, const DeploymentConfig& deployment,
                           std::string_view name, std::int64_t context_tokens);

// What every request to the deployment carries: its key, and never the caller's.
http::HeaderLines upstream_headers(const DeploymentConfig& deployment);

// The refusal of a model with no price, with the YAML that gives it one.
Error unpriced_model(std::string_view name);

}  // namespace weir
