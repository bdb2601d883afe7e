#include "routing/catalogue.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "core/request_id.h"
#include "core/text.h"

namespace weir {
namespace {

// Callers choose these names, so only so many are kept.
constexpr std::size_t kMatchedNamesMax = 1024;

bool is_wildcard(const DeploymentConfig& deployment) {
  return deployment.model_name.find('*') != std::string::npos;
}

std::shared_ptr<const Target> pick(const std::vector<std::shared_ptr<const Target>>& group) {
  if (group.size() == 1) return group.front();
  double total = 0;
  for (const auto& target : group) total += target->deployment->weight;
  double draw = total * static_cast<double>(random_number() >> 11U) * 0x1p-53;
  for (const auto& target : group) {
    draw -= target->deployment->weight;
    if (draw < 0) return target;
  }
  return group.back();
}

}  // namespace

Result<std::shared_ptr<const Catalogue>> Catalogue::build(std::shared_ptr<const Config> config,
                                                          const Listings& listings) {
  auto catalogue = std::make_shared<Catalogue>();
  catalogue->config_ = std::move(config);
  const auto& deployments = catalogue->config_->deployments;
  for (const DeploymentConfig& deployment : deployments) {
    if (is_wildcard(deployment)) continue;
    const std::string& name = deployment.model_name;
    if (const auto added = catalogue->add(catalogue->named_[name], deployment, name, 0); !added) {
      return Error{added.error().cause, fmt::format("model {}: {}", name, added.error().message)};
    }
  }
  for (const DeploymentConfig& deployment : deployments) {
    const auto listing = listings.find(deployment.id);
    if (listing == listings.end()) continue;
    for (const auto& [name, context_tokens] : listing->second) {
      Group group;
      if (!catalogue->lists(name) && catalogue->add(group, deployment, name, context_tokens)) {
        catalogue->named_[name] = std::move(group);
      }
    }
  }
  return std::shared_ptr<const Catalogue>{std::move(catalogue)};
}

Result<> Catalogue::add(Group& group, const DeploymentConfig& deployment, std::string_view name,
                        std::int64_t context_tokens) const {
  Result<Target> target = make_target(*config_, deployment, name, context_tokens);
  if (!target) return target.error();
  if (!group.empty() && deployment.order > group.front()->deployment->order) return {};
  if (!group.empty() && deployment.order < group.front()->deployment->order) group.clear();
  group.push_back(std::make_shared<const Target>(std::move(*target)));
  return {};
}

std::vector<std::string_view> Catalogue::names() const {
  const auto names = std::views::keys(named_);
  return {names.begin(), names.end()};
}

Result<std::shared_ptr<const Target>> Catalogue::choose(std::string_view name) const {
  if (const auto named = named_.find(name); named != named_.end()) return pick(named->second);
  const std::scoped_lock lock{mutex_};
  if (const auto known = matched_.find(name); known != matched_.end()) return pick(known->second);
  Result<Group> group = match_wildcards(name);
  if (!group) return group.error();
  if (matched_.size() >= kMatchedNamesMax) matched_.clear();
  return pick(matched_.emplace(name, std::move(*group)).first->second);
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
