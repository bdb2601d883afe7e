#pragma once

#include <absl/container/node_hash_map.h>

#include "ledger/entry.h"
#include "routing/catalogue.h"

namespace weir::reconcile {

// What stands behind a model's name, under the config in force.
struct Served {
  std::shared_ptr<const Tariff> tariff;          // Null: no known price.
  const DeploymentConfig* deployment = nullptr;  // Null: the gateway does not serve it.
  std::string provider_model;                    // As undated_name gives it.
};

// A model's name without its provider, date or "latest": providers report the dated one.
std::string undated_name(std::string_view model);

// The terms on which `tariff` gives the price that the call stands at, if it does on any.
std::optional<PriceTerms> terms_of(const Entry& call, const Tariff& tariff);

// Answers questions on prices, each once. For one thread at a time.
class Prices {
 public:
  explicit Prices(std::shared_ptr<const Catalogue> catalogue) : catalogue_{std::move(catalogue)} {}

  const Served& served(const std::string& model, const std::string& deployment = {});
  // The price that the call stands at. Null if its parts had different prices.
  const Price* written(const Entry& call);
  // The same for another length of input, which may lie beyond a step in the price.
  const Price* for_input(const Entry& call, std::int64_t input);
  // The model that a log names, if that is a priced one other than the call's.
  const Served* other_model(const Entry& call, const std::string& logged);
  // By the callers' name for it, or else the provider's.
  const Served& named(const std::string& logged);

 private:
  [[nodiscard]] Served look_up(const std::string& model, const std::string& deployment) const;

  template <typename T>
  using ByName = absl::node_hash_map<std::string, T>;

  std::shared_ptr<const Catalogue> catalogue_;
  ByName<ByName<Served>> served_;
  ByName<const Served*> named_;
  ByName<std::optional<Price>> written_;
};

}  // namespace weir::reconcile
