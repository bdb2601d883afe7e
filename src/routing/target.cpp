#include "routing/target.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "core/crypto.h"
#include "core/text.h"
#include "routing/demo_model.h"

namespace weir {
namespace {

std::string provider_model_name(const DeploymentConfig& deployment, std::string_view name) {
  const std::string& pattern = deployment.model_name;
  const std::size_t star = pattern.find('*');
  if (star == std::string::npos) return deployment.model;
  const std::size_t suffix = pattern.size() - pattern.rfind('*') - 1;
  const std::string matched{name.substr(star, name.size() - star - suffix)};
  return absl::StrReplaceAll(deployment.model, {{"*", matched}});
}

// A caller's text goes into the URL here, and must not steer it to another route.
bool is_path_segment(std::string_view text) {
  return !text.empty() && text.front() != '.' && std::ranges::all_of(text, [](char c) {
    return absl::ascii_isalnum(c) || c == '-' || c == '_' || c == '.';
  });
}

Party party_of(const DeploymentConfig& deployment) {
  // Accounts have the positive ids.
  std::uint64_t hash = 0;
  std::memcpy(&hash, sha256(deployment.id).data(), sizeof hash);
  return {.scope = Scope::deployment,
          .id = kNobody - 1 - static_cast<OwnerId>(hash >> 2U),
          .terms = std::make_shared<const Terms>(Terms{.limits = deployment.limits})};
}

ModelFacts facts_of(const Config& config, const DeploymentConfig& deployment,
                    std::string_view model, std::int64_t context_tokens) {
  ModelFacts facts = config.price_list->find(deployment.provider->price_id, model);
  facts.tariff = override_tariff(facts.tariff, deployment.prices);
  if (context_tokens > 0) facts.context_tokens = facts.max_output_tokens = context_tokens;
  if (deployment.context_tokens > 0) facts.context_tokens = deployment.context_tokens;
  if (deployment.max_output_tokens > 0) facts.max_output_tokens = deployment.max_output_tokens;
  return facts;
}

}  // namespace

std::unique_ptr<http::ClientCall> Target::make_call() const {
  return endpoint ? http::ClientCall::make() : make_demo_call();
}

http::HeaderLines upstream_headers(const DeploymentConfig& deployment) {
  http::HeaderLines headers;
  headers.add("content-type", "application/json");
  headers.add("accept-encoding", "identity");  // Usage has to be read from the body.
  headers.add("user-agent", "weir");
  if (!deployment.api_key.empty()) {
    headers.add(deployment.provider->auth_header,
                std::string{deployment.provider->auth_prefix} + deployment.api_key);
  }
  if (!deployment.organization.empty()) headers.add("openai-organization", deployment.organization);
  return headers;
}

Result<Target> make_target(const Config& config, const DeploymentConfig& deployment,
                           std::string_view name, std::int64_t context_tokens) {
  const std::string model = provider_model_name(deployment, name);
  const std::string& listed_as = deployment.base_model.empty() ? model : deployment.base_model;
  Target target{.deployment = &deployment,
                .model_json = json_quote(model),
                .headers = upstream_headers(deployment),
                .facts = facts_of(config, deployment, listed_as, context_tokens),
                .vocabulary = vocabulary_for(listed_as)};
  if (!deployment.limits.empty()) target.party = party_of(deployment);
  if (deployment.provider->name == kDemoProvider) {
    target.vocabulary.exact = true;
    return target;
  }
  std::string url = deployment.chat_url;
  if (absl::StrReplaceAll({{"{model}", model}}, &url) > 0 && !is_path_segment(model)) {
    return invalid("model", "may hold only letters, digits, -, _ and . for this provider.");
  }
  auto endpoint = http::make_endpoint(url);
  if (!endpoint) return endpoint.error();
  target.endpoint = std::move(*endpoint);
  return target;
}

Error unpriced_model(std::string_view name) {
  return {Cause::model_not_priced,
          fmt::format("The model {0} has no known price, and a limit in dollars applies. Give its "
                      "dollars a token in the config:\n"
                      "model_list:\n"
                      "  - model_name: {0}\n"
                      "    litellm_params:\n"
                      "      model: <provider>/<name>\n"
                      "      input_cost_per_token: 0.000001\n"
                      "      output_cost_per_token: 0.000002\n",
                      json_quote(name)),
          "model"};
}

}  // namespace weir
