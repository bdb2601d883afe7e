#include "routing/model_facts.h"

namespace weir {

ModelFacts facts_of_model(const Catalogue& catalogue, std::string_view model) {
  const auto targets = catalogue.group(model);
  if (targets && (catalogue.lists(model) || (*targets)->front()->facts.tariff)) {
    return (*targets)->front()->facts;
  }
  const PriceList& prices = *catalogue.config()->price_list;
  const std::size_t slash = model.find('/');
  if (const Provider* provider = find_provider(model.substr(0, slash))) {
    return prices.find(provider->price_id, model.substr(slash + 1));
  }
  for (const std::string_view maker : {"openai", "anthropic", "google", "deepseek"}) {
    if (ModelFacts facts = prices.find(maker, model); facts.tariff) return facts;
  }
  return {};
}

}  // namespace weir
