#include "reconcile/prices.h"

#include <absl/strings/ascii.h>

#include <regex>

#include "core/spare_time.h"
#include "core/text.h"
#include "routing/model_facts.h"
#include "tokens/price_text.h"

namespace weir::reconcile {
namespace {

Served served_by(const Target& target) {
  return {target.facts.tariff, target.deployment, undated_name(target.model)};
}

}  // namespace

std::string undated_name(std::string_view model) {
  static const std::regex kDate{R"([-@](\d{4}-\d\d-\d\d|\d{8}|\d{4}|0|latest)$)"};
  const std::string name{model.substr(model.rfind('/') + 1, kNameBytesMax)};
  return std::regex_replace(absl::AsciiStrToLower(name), kDate, "");
}

std::optional<PriceTerms> terms_of(const Entry& call, const Tariff& tariff) {
  for (const std::string_view tier : {"", "flex", "priority", "batch"}) {
    for (const bool fast : {false, true}) {
      for (const bool us_only : {false, true}) {
        const PriceTerms terms{
            .service_tier = tier, .fast = fast, .us_only = us_only, .time = call.id.time};
        if (tariff.price(call.usage.input, terms).text == call.price) return terms;
      }
    }
  }
  return std::nullopt;
}

const Served& Prices::served(const std::string& model, const std::string& deployment) {
  const auto [place, is_new] = served_[model].try_emplace(deployment);
  Served& served = place->second;
  if (is_new) SpareTime::at_usual_priority([&] { served = look_up(model, deployment); });
  return served;
}

Served Prices::look_up(const std::string& model, const std::string& deployment) const {
  // After a fallback the deployment is another model's.
  std::vector<std::string_view> names = catalogue_->names();
  names.insert(names.begin(), model);
  for (const std::string_view name : names) {
    const auto group = catalogue_->group(name);
    if (!group) continue;
    for (const auto& target : **group) {
      if (target->deployment->id == deployment) return served_by(*target);
    }
  }
  const auto group = catalogue_->group(model);
  Served served =
      group ? served_by(*(*group)->front()) : Served{.provider_model = undated_name(model)};
  served.tariff = facts_of_model(*catalogue_, model).tariff;
  return served;
}

const Served& Prices::named(const std::string& logged) {
  const Served*& found = named_[logged];
  if (found != nullptr) return *found;
  found = &served(logged);
  if (catalogue_->lists(logged)) return *found;
  const std::string undated = undated_name(logged);
  for (const std::string_view name : catalogue_->names()) {
    const Served& candidate = served(std::string{name});
    if (candidate.provider_model == undated) return *(found = &candidate);
  }
  return *found;
}

const Served* Prices::other_model(const Entry& call, const std::string& logged) {
  if (logged.empty() || logged == call.model) return nullptr;
  const Served& own = served(call.model, call.deployment);
  const Served& other = named(logged);
  // A deployment may have a private name for a model that the log calls by its public one.
  const bool may_be_own = own.deployment != nullptr && other.deployment == nullptr;
  return other.tariff && !may_be_own && other.provider_model != own.provider_model ? &other
                                                                                   : nullptr;
}

const Price* Prices::written(const Entry& call) {
  const auto [place, is_new] = written_.try_emplace(call.price);
  std::optional<Price>& price = place->second;
  if (is_new) price = call.price.empty() ? Price{} : read_price_text(call.price);
  return price ? &*price : nullptr;
}

const Price* Prices::for_input(const Entry& call, std::int64_t input) {
  const Tariff* tariff = served(call.model, call.deployment).tariff.get();
  const auto terms = tariff == nullptr ? std::nullopt : terms_of(call, *tariff);
  return terms ? &tariff->price(input, *terms) : written(call);
}

}  // namespace weir::reconcile
