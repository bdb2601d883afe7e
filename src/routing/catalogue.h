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

class Lane;
class Router;

// The deployments that can take a call, those of the lowest order first, and their queue.
struct Route {
  std::vector<std::shared_ptr<const Target>> targets;
  std::shared_ptr<Lane> lane;
};

// Which deployments serve which model, under one config. Thread-safe.
class Catalogue {
 public:
  // Fails if a deployment has an address that cannot be used.
  static Result<std::shared_ptr<const Catalogue>> build(std::shared_ptr<const Config> config,
                                                        const Listings& listings, Router& router);

  [[nodiscard]] const std::shared_ptr<const Config>& config() const { return config_; }
  // Those that can be listed: a wildcard stands for more.
  [[nodiscard]] std::vector<std::string_view> names() const;
  [[nodiscard]] bool lists(std::string_view name) const { return named_.contains(name); }

  using Group = std::vector<std::shared_ptr<const Target>>;

  // All of a model's deployments, never none. Keep the catalogue for as long as a target.
  [[nodiscard]] Result<std::shared_ptr<const Group>> group(std::string_view name) const;
  // Those that speak the protocol.
  [[nodiscard]] Result<std::shared_ptr<const Route>> route(std::string_view name,
                                                           Protocol protocol) const;
  [[nodiscard]] std::shared_ptr<const Route> route_to(std::shared_ptr<const Target> target) const;
  // One on the same provider account as this deployment, where its stored responses are.
  [[nodiscard]] Result<std::shared_ptr<const Target>> beside(std::string_view deployment_id,
                                                             Protocol protocol,
                                                             std::string_view name) const;
  // Those on the same account as `target` that serve what the provider calls `model`.
  [[nodiscard]] Group siblings(const Target& target, std::string_view model) const;

 private:
  struct Model {
    Group group;
    std::array<Route, kProtocols.size()> routes;
  };
  using Groups = std::map<std::string, std::shared_ptr<const Model>, std::less<>>;

  [[nodiscard]] Result<std::shared_ptr<const Model>> find(std::string_view name) const;
  [[nodiscard]] std::shared_ptr<const Model> make_model(Group group) const;
  [[nodiscard]] Route make_route(Group targets) const;
  Result<> add(Group& group, const DeploymentConfig& deployment, std::string_view name,
               std::int64_t context_tokens) const;
  [[nodiscard]] Result<Group> match_wildcards(std::string_view name) const;

  std::shared_ptr<const Config> config_;
  Router* router_ = nullptr;
  Groups named_;
  mutable std::mutex mutex_;
  mutable Groups matched_;
};

Error model_not_found(std::string_view name);
Error protocol_not_spoken(std::string_view name, Protocol protocol);
Error model_not_allowed(std::string_view name);

}  // namespace weir
