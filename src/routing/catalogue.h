#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "routing/target.h"

namespace weir {

// The models that an upstream lists, each with its context length or 0.
using ListedModels = std::map<std::string, std::int64_t, std::less<>>;
// By deployment id.
using Listings = std::map<std::string, ListedModels, std::less<>>;

// Which deployments serve which model, under one config. Thread-safe.
class Catalogue {
 public:
  // Fails if a deployment has an address that cannot be used.
  static Result<std::shared_ptr<const Catalogue>> build(std::shared_ptr<const Config> config,
                                                        const Listings& listings);

  [[nodiscard]] const std::shared_ptr<const Config>& config() const { return config_; }
  // Those that can be listed: a wildcard stands for more.
  [[nodiscard]] std::vector<std::string_view> names() const;
  [[nodiscard]] bool lists(std::string_view name) const { return named_.contains(name); }

  using Group = std::vector<std::shared_ptr<const Target>>;

  // All of a model's deployments, never none. Keep the catalogue for as long as a target.
  [[nodiscard]] Result<std::shared_ptr<const Group>> group(std::string_view name) const;
  // One that speaks the protocol: of the lowest order, at random by weight.
  [[nodiscard]] Result<std::shared_ptr<const Target>> choose(std::string_view name,
                                                             Protocol protocol) const;
  // One on the same provider account as this deployment, where its stored responses are.
  [[nodiscard]] Result<std::shared_ptr<const Target>> beside(std::string_view deployment_id,
                                                             Protocol protocol,
                                                             std::string_view name) const;
  // Those on the same account as `target` that serve what the provider calls `model`.
  [[nodiscard]] Group siblings(const Target& target, std::string_view model) const;

 private:
  using Groups = std::map<std::string, std::shared_ptr<Group>, std::less<>>;

  Result<> add(Group& group, const DeploymentConfig& deployment, std::string_view name,
               std::int64_t context_tokens) const;
  [[nodiscard]] Result<Group> match_wildcards(std::string_view name) const;

  std::shared_ptr<const Config> config_;
  Groups named_;
  mutable std::mutex mutex_;
  mutable Groups matched_;
};

Error model_not_found(std::string_view name);
Error protocol_not_spoken(std::string_view name, Protocol protocol);
Error model_not_allowed(std::string_view name);

}  // namespace weir
