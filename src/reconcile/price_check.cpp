#include "reconcile/price_check.h"

#include <fmt/core.h>

#include <ranges>

namespace weir::reconcile {
namespace {

// A call that a provider reports in parts is rounded part by part.
constexpr Nanodollars kRoundingMax = 16;
constexpr std::size_t kModelsNotedMax = 20;

}  // namespace

void PriceCheck::count(const Charge& charge) {
  run_.report.entries.add(Amount::of(charge.net).tokens(), charge.net.cost);
}

bool PriceCheck::check(const Charge& charge) {
  count(charge);
  if (!charge.stands()) {
    run_.corrections.acquit(charge);
    return true;
  }
  const Entry& call = charge.net;
  const Price* price = run_.prices.written(call);
  if (price == nullptr) return true;
  const Tariff* tariff = run_.prices.served(call.model, call.deployment).tariff.get();
  if (tariff != nullptr && !terms_of(call, *tariff)) ++at_former_prices_[call.model];

  const Nanodollars cost = price->cost(call.usage);
  if (std::abs(cost - call.cost) <= kRoundingMax) return true;
  Finding finding = Finding::about(call, Flaw::mispriced,
                                   fmt::format("Charged ${}; its tokens at its price come to ${}.",
                                               format_dollars(call.cost), format_dollars(cost)));
  finding.bookable = true;
  run_.corrections.propose(charge, Due::at(*price, call.usage), std::move(finding));
  return false;
}

void PriceCheck::finish() {
  for (const auto& [model, calls] : std::views::take(at_former_prices_, kModelsNotedMax)) {
    run_.report.notes.push_back(
        fmt::format("Calls to {} that stand at a price other than the one in force: {}. If that "
                    "price was wrong, reprice them.",
                    model, calls));
  }
}

}  // namespace weir::reconcile
