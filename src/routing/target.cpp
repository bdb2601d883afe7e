#include "routing/target.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "core/text.h"
#include "routing/demo_model.h"

namespace weir {
namespace {

ModelFacts facts_of(const Config& config, const DeploymentConfig& deployment,
                    std::string_view model, std::int64_t context_tokens) {
  ModelFacts facts = config.price_list->find(deployment.provider->price_id, model);
  facts.tariff = override_tariff(facts.tariff, deployment.prices);
  if (context_tokens > 0) facts.context_tokens = facts.max_output_tokens = context_tokens;
  if (deployment.context_tokens > 0) facts.context_tokens = deployment.context_tokens;
  if (deployment.max_output_tokens > 0) facts.max_output_tokens = deployment.max_output_tokens;
  return facts;
}

Result<Target::Door> make_door(const DeploymentConfig& deployment, const std::string& model,
                               std::string_view listed_as, Protocol protocol) {
  Target::Door door{.url = deployment.url(protocol),
                    .headers = upstream_headers(deployment, protocol),
                    .dropped_params = deployment.dropped_params};
  if (deployment.drop_params && protocol != Protocol::messages) {
    std::ranges::move(refused_params(*deployment.provider, listed_as),
                      std::back_inserter(door.dropped_params));
  }
  if (deployment.provider->name == kDemoProvider) return door;
  if (absl::StrReplaceAll({{"{model}", model}}, &door.url) > 0 && !is_path_segment(model)) {
    return invalid("model", "may hold only letters, digits, -, _ and . for this provider.");
  }
  auto endpoint = http::make_endpoint(door.url);
  if (!endpoint) return endpoint.error();
  door.endpoint = std::move(*endpoint);
  return door;
}

}  // namespace

std::string transpose(std::string_view name, std::string_view from, const std::string& to) {
  const std::size_t star = from.find('*');
  if (star == std::string::npos) return to;
  const std::size_t suffix = from.size() - from.rfind('*') - 1;
  return absl::StrReplaceAll(to,
                             {{"*", std::string{name.substr(star, name.size() - star - suffix)}}});
}

bool is_path_segment(std::string_view text) {
  return !text.empty() && text.front() != '.' && std::ranges::all_of(text, [](char c) {
    return absl::ascii_isalnum(c) || c == '-' || c == '_' || c == '.';
  });
}

Result<std::shared_ptr<const http::Endpoint>> Target::endpoint_below(Protocol protocol,
                                                                     std::string_view path,
                                                                     std::string_view query) const {
  std::string url = door(protocol).url;
  const std::size_t own_query = url.find('?');
  url.insert(std::min(own_query, url.size()), path);
  if (!query.empty()) url.append(own_query == std::string::npos ? "?" : "&").append(query);
  return http::make_endpoint(url);
}

bool Target::serves_like(const Target& other) const {
  const auto terms = [](const Target& target) {
    const DeploymentConfig& own = *target.deployment;
    return std::tie(target.name, target.model, target.facts.context_tokens,
                    target.facts.max_output_tokens, own.provider, own.base_model, own.prices,
                    own.body_defaults, own.drop_params, own.dropped_params, own.cap_field);
  };
  return this == &other || terms(*this) == terms(other);
}

std::unique_ptr<http::ClientCall> Target::make_call() const {
  return deployment->provider->name == kDemoProvider ? make_demo_call() : http::ClientCall::make();
}

http::HeaderLines upstream_headers(const DeploymentConfig& deployment, Protocol protocol) {
  http::HeaderLines headers;
  headers.add("content-type", "application/json");
  headers.add("accept-encoding", "identity");  // Usage has to be read from the body.
  const auto add = [&](std::string_view name, std::string_view value) {
    if (!value.empty() && !deployment.sets_header(name)) headers.add(name, value);
  };
  const Provider& provider = *deployment.provider;
  if (protocol == Protocol::messages && !provider.messages_auth_header.empty()) {
    add(provider.messages_auth_header, deployment.api_key);
  } else if (!deployment.api_key.empty()) {
    add(provider.auth_header, std::string{provider.auth_prefix} + deployment.api_key);
  }
  add("user-agent", "weir");
  add("openai-organization", deployment.organization);
  for (const auto& [name, value] : deployment.extra_headers) headers.add(name, value);
  return headers;
}

Result<Target> make_target(const Config& config, const DeploymentConfig& deployment,
                           std::string_view name, std::int64_t context_tokens) {
  const std::string model = transpose(name, deployment.model_name, deployment.model);
  const std::string& listed_as = deployment.base_model.empty() ? model : deployment.base_model;
  Target target{.deployment = &deployment,
                .name = std::string{name},
                .model = model,
                .model_json = json_quote(model),
                .facts = facts_of(config, deployment, listed_as, context_tokens),
                .traits = ModelTraits::of(listed_as)};
  target.traits.vocabulary.exact |= deployment.provider->name == kDemoProvider;
  for (const Protocol protocol : kProtocols) {
    if (!target.speaks(protocol)) continue;
    Result<Target::Door> door = make_door(deployment, model, listed_as, protocol);
    if (!door) return door.error();
    target.doors.at(static_cast<std::size_t>(protocol)) = std::move(*door);
  }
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
