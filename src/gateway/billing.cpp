#include "gateway/billing.h"

namespace weir {
namespace {

TokenUsage estimate(const Response& response, const Target& target, const TokenUsage& own_count) {
  TokenUsage usage = response.usage().value_or(own_count);
  if (usage.input == 0) {
    usage.input = own_count.input;
    usage.cached = own_count.cached;
  }
  usage.output = std::max(usage.output, target.ratio->correct(response.count_output()));
  usage.searches = std::max(usage.searches, response.count_searches());
  return usage;
}

// A model that weir has no price for costs what the call's own does, and so is never free.
std::shared_ptr<const Tariff> tariff_of(std::string_view model, const Catalogue& catalogue,
                                        const Target& target) {
  if (model.empty() || model == target.model) return target.facts.tariff;
  for (const auto& sibling : catalogue.siblings(target, model)) {
    if (sibling->facts.tariff) return sibling->facts.tariff;
  }
  return target.facts.tariff;
}

Nanodollars price_usage(Entry& entry, const Tariff* tariff, const TokenUsage& usage,
                        const PriceTerms& terms) {
  if (tariff == nullptr) return 0;
  const Price& price = tariff->price(usage.input, terms);
  if (entry.price.find(price.text) == std::string::npos) {
    entry.price.append(entry.price.empty() ? "" : "; ").append(price.text);
  }
  return price.cost(usage);
}

}  // namespace

void bill(Entry& entry, const Response& response, const Catalogue& catalogue, const Target& target,
          const TokenUsage& own_count, std::string_view asked_tier) {
  const bool is_reported = response.usage_is_current();
  const TokenUsage usage =
      is_reported ? response.usage().value_or(own_count) : estimate(response, target, own_count);
  const PriceTerms terms{
      .service_tier = response.service_tier().empty() ? asked_tier : response.service_tier(),
      .fast = response.fast(),
      .us_only = response.us_only(),
      .time = entry.id.time};

  Nanodollars cost = 0;
  if (is_reported && !response.iterations().empty()) {
    for (const auto& [model, part] : response.iterations()) {
      cost += price_usage(entry, tariff_of(model, catalogue, target).get(), part, terms);
      cost = std::min(cost, kAmountMax);
    }
  } else {
    cost = price_usage(entry, target.facts.tariff.get(), usage, terms);
  }
  if (entry.outcome == Outcome::provider_error) {
    entry.operator_cost = cost;
  } else {
    entry.estimated = !is_reported;
    entry.usage = usage;
    entry.cost = cost;
  }
}

}  // namespace weir
