#include "routing/catalogue.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "core/text.h"
#include "routing/router.h"

namespace weir {
namespace {

// Callers choose these names, so only so many are kept.
constexpr std::size_t kMatchedNamesMax = 1024;

bool is_wildcard(const DeploymentConfig& deployment) {
  return deployment.model_name.find('*') != std::string::npos;
}

bool share_account(const DeploymentConfig& one, const DeploymentConfig& other) {
  return one.api_base == other.api_base && one.api_key == other.api_key;
}

}  // namespace

Result<std::shared_ptr<const Catalogue>> Catalogue::build(std::shared_ptr<const Config> config,
                                                          const Listings& listings,
                                                          Router& router) {
  auto catalogue = std::make_shared<Catalogue>();
  catalogue->config_ = std::move(config);
  catalogue->router_ = &router;
  std::map<std::string, Group> groups;
  const auto& deployments = catalogue->config_->deployments;
  for (const DeploymentConfig& deployment : deployments) {
    if (is_wildcard(deployment)) continue;
    const std::string& name = deployment.model_name;
    if (const auto added = catalogue->add(groups[name], deployment, name, 0); !added) {
      return Error{added.error().cause, fmt::format("model {}: {}", name, added.error().message)};
    }
  }
  for (const DeploymentConfig& deployment : deployments) {
    const auto listing = listings.find(deployment.id);
    if (listing == listings.end()) continue;
    for (const auto& [name, context_tokens] : listing->second) {
      Group group;
      if (!groups.contains(name) && matches_pattern(deployment.model_name, name) &&
          catalogue->add(group, deployment, name, context_tokens)) {
        groups[name] = std::move(group);
      }
    }
  }
  for (auto& [name, group] : groups)
    catalogue->named_[name] = catalogue->make_model(std::move(group));
  return std::shared_ptr<const Catalogue>{std::move(catalogue)};
}

std::shared_ptr<const Catalogue::Model> Catalogue::make_model(Group group) const {
  auto model = std::make_shared<Model>(Model{.group = std::move(group)});
  for (const Protocol protocol : kProtocols) {
    Group speakers;
    std::ranges::copy_if(model->group, std::back_inserter(speakers),
                         [&](const auto& target) { return target->speaks(protocol); });
    if (speakers.empty()) continue;
    model->routes.at(static_cast<std::size_t>(protocol)) = make_route(std::move(speakers));
  }
  return model;
}

Route Catalogue::make_route(Group targets) const {
  if (config_->router.strategy == Strategy::cheapest) {
    std::ranges::stable_sort(targets, {}, [](const auto& each) {
      if (!each->facts.tariff) return kAmountMax;
      return each->facts.tariff->ceiling(0, {.time = kNever}).cost(1'000'000, 1'000'000);
    });
  }
  std::ranges::stable_sort(targets, {}, [](const auto& each) { return each->deployment->order; });
  std::vector<std::string_view> ids;
  for (const auto& target : targets) ids.emplace_back(target->deployment->id);
  std::shared_ptr<Lane> lane = router_->lane(targets.front()->name, ids);
  return {std::move(targets), std::move(lane)};
}

Result<> Catalogue::add(Group& group, const DeploymentConfig& deployment, std::string_view name,
                        std::int64_t context_tokens) const {
  Result<Target> target = make_target(*config_, deployment, name, context_tokens);
  if (!target) return target.error();
  group.push_back(std::make_shared<const Target>(std::move(*target)));
  return {};
}

std::vector<std::string_view> Catalogue::names() const {
  const auto names = std::views::keys(named_);
  return {names.begin(), names.end()};
}

Result<std::shared_ptr<const Catalogue::Model>> Catalogue::find(std::string_view name) const {
  if (const auto named = named_.find(name); named != named_.end()) return named->second;
  const std::scoped_lock lock{mutex_};
  if (const auto known = matched_.find(name); known != matched_.end()) return known->second;
  Result<Group> group = match_wildcards(name);
  if (!group) return group.error();
  if (matched_.size() >= kMatchedNamesMax) matched_.clear();
  return matched_.emplace(name, make_model(std::move(*group))).first->second;
}

Result<std::shared_ptr<const Catalogue::Group>> Catalogue::group(std::string_view name) const {
  const auto model = find(name);
  if (!model) return model.error();
  return std::shared_ptr<const Group>{*model, &(*model)->group};
}

Result<std::shared_ptr<const Route>> Catalogue::route(std::string_view name,
                                                      Protocol protocol) const {
  auto model = find(name);
  if (!model) return model.error();
  const Route& route = (*model)->routes.at(static_cast<std::size_t>(protocol));
  if (route.targets.empty()) return protocol_not_spoken(name, protocol);
  return std::shared_ptr<const Route>{std::move(*model), &route};
}

std::shared_ptr<const Route> Catalogue::route_to(std::shared_ptr<const Target> target) const {
  return std::make_shared<const Route>(make_route({std::move(target)}));
}

Result<std::shared_ptr<const Target>> Catalogue::beside(std::string_view deployment_id,
                                                        Protocol protocol,
                                                        std::string_view name) const {
  const auto targets = group(name);
  if (!targets) return targets.error();
  const auto home = std::ranges::find(config_->deployments, deployment_id, &DeploymentConfig::id);
  std::shared_ptr<const Target> found;
  for (const auto& target : **targets) {
    if (home == config_->deployments.end() || !target->speaks(protocol)) continue;
    if (target->deployment == &*home) return target;
    if (share_account(*target->deployment, *home)) found = target;
  }
  if (found) return found;
  return Error{Cause::invalid_request,
               fmt::format("That response is stored with a deployment that does not serve the "
                           "model {}.",
                           json_quote(name)),
               "model"};
}

Catalogue::Group Catalogue::siblings(const Target& target, std::string_view model) const {
  Group found;
  for (const DeploymentConfig& deployment : config_->deployments) {
    if (!share_account(deployment, *target.deployment) ||
        !matches_pattern(deployment.model, model)) {
      continue;
    }
    const auto targets = group(transpose(model, deployment.model, deployment.model_name));
    if (!targets) continue;
    std::ranges::copy_if(**targets, std::back_inserter(found),
                         [&](const auto& each) { return each->deployment == &deployment; });
  }
  return found;
}

// The longest pattern wins. A name that no upstream has listed goes to the first that discovers its
// models, so a prompt meant for a local server is never sent to a provider instead.
Result<Catalogue::Group> Catalogue::match_wildcards(std::string_view name) const {
  Group group;
  for (const DeploymentConfig& deployment : config_->deployments) {
    if (!is_wildcard(deployment) || !matches_pattern(deployment.model_name, name)) continue;
    if (!group.empty()) {
      const std::string& best = group.front()->deployment->model_name;
      if (deployment.model_name.size() > best.size()) {
        group.clear();
      } else if (deployment.model_name != best || deployment.discover) {
        continue;
      }
    }
    if (const Result<> added = add(group, deployment, name, 0); !added) return added.error();
  }
  if (!group.empty()) return group;
  return model_not_found(name);
}

Error protocol_not_spoken(std::string_view name, Protocol protocol) {
  return {
      Cause::invalid_request,
      fmt::format("No deployment of the model {} speaks /v1{}, and weir does not translate "
                  "between protocols. If one does speak it, add {} to its model_info.protocols.",
                  json_quote(name), path_of(protocol), name_of(protocol)),
      "model"};
}

Error model_not_allowed(std::string_view name) {
  return {Cause::model_not_allowed, "This key may not use the model " + json_quote(name) + ".",
          "model"};
}

Error model_not_found(std::string_view name) {
  return {Cause::model_not_found,
          fmt::format("The model {} is not served here. See /v1/models.", json_quote(name)),
          "model"};
}

}  // namespace weir
