#include <fmt/core.h>

#include <map>
#include <ranges>

#include "reconcile/checks.h"
#include "reconcile/scan.h"

namespace weir::reconcile {
namespace {

constexpr std::size_t kChangesNotedMax = 50;

class Repricer {
 public:
  Repricer(Run& run, const Repricing& repricing) : run_{run}, repricing_{repricing} {}

  void reprice(const Charge& charge) {
    const Entry& call = charge.net;
    if (!run_.options.covers(call) || !charge.stands()) return;
    if (!repricing_.charged_price.empty() && call.price != repricing_.charged_price) return;
    run_.report.entries.add(Amount::of(call).tokens(), call.cost);
    const Price* price = right_price(call);
    if (price == nullptr) {
      ++left_out_;
      return;
    }
    Due due = Due::at(*price, call.usage);
    if (due.cost == call.cost || price->text == call.price) return;
    ++changes_[{call.price.empty() ? "no price" : call.price, price->text}];
    Finding finding =
        Finding::about(call, Flaw::mispriced,
                       fmt::format("Charged ${}; at {} it comes to ${}.", format_dollars(call.cost),
                                   price->text, format_dollars(due.cost)));
    finding.bookable = true;
    run_.corrections.propose(charge, std::move(due), std::move(finding));
  }

  void finish() {
    std::vector<std::string>& notes = run_.report.notes;
    for (const auto& [prices, calls] : std::views::take(changes_, kChangesNotedMax)) {
      notes.push_back(fmt::format(R"(Calls that go from "{}" to "{}": {}.)", prices.first,
                                  prices.second, calls));
    }
    if (left_out_ == 0) return;
    notes.push_back(fmt::format(
        "Calls left out, since their parts had different prices or no price is known: {}.",
        left_out_));
  }

 private:
  const Price* right_price(const Entry& call) {
    if (run_.prices.written(call) == nullptr) return nullptr;
    const Served& served = run_.prices.served(call.model, call.deployment);
    const auto [place, is_new] = tariffs_.try_emplace(&served);
    if (is_new) place->second = override_tariff(served.tariff, repricing_.prices);
    const Tariff* tariff = place->second.get();
    if (tariff == nullptr) return nullptr;
    // An entry keeps its price and not its service tier, so the one has to show the other.
    std::optional<PriceTerms> terms = terms_of(call, *tariff);
    if (!terms && served.tariff) terms = terms_of(call, *served.tariff);
    if (!terms || !repricing_.service_tier.empty()) {
      terms = {.service_tier = repricing_.service_tier, .time = call.id.time};
    }
    return &tariff->price(call.usage.input, *terms);
  }

  Run& run_;
  const Repricing& repricing_;
  std::map<const Served*, std::shared_ptr<const Tariff>> tariffs_;
  std::map<std::pair<std::string, std::string>, std::int64_t> changes_;
  std::int64_t left_out_ = 0;
};

}  // namespace

Task<> reprice(Run& run, const Repricing& repricing) {
  const Span span = run.report.span = run.options.span();
  Repricer repricer{run, repricing};
  const auto visit = [&](const Charge& charge) { repricer.reprice(charge); };
  const auto read = [&](Database& db, Stretch piece) { for_each_charge(db, piece, span, visit); };
  const Stretch stretch = co_await stretch_of(run, span);
  co_await scan_pieces(run, "repricing", pieces_of(stretch), read);
  repricer.finish();
}

}  // namespace weir::reconcile
