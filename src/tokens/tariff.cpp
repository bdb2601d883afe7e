#include <algorithm>
#include <limits>
#include <optional>
#include <set>
#include <utility>

#include "tokens/price_sheet.h"

namespace weir::pricing {
namespace {

std::optional<Attodollars> price_above(const Steps& steps, std::int64_t tokens) {
  const auto next = steps.upper_bound(tokens);
  if (next == steps.begin()) return std::nullopt;
  return std::prev(next)->second;
}

Price resolve(const Rates& tier, const Rates& standard, std::int64_t above) {
  Price price;
  for (const auto& names : kClasses) {
    const Attodollars of_total = price.*kClasses[names.total].member;
    const Attodollars amount =
        price_above(tier[names.id], above)
            .value_or(price_above(standard[names.id], above).value_or(of_total));
    price.*names.member = amount;
    if (names.id != kInput && names.id != kOutput && amount == of_total) continue;
    if (!price.text.empty()) price.text += ' ';
    price.text.append(names.in_ledger).append("=").append(format_decimal(amount, names.scale));
  }
  return price;
}

void multiply(Rates& rates, Factor factor) {
  for (const auto& names : kClasses) {
    if (names.id == kSearch) continue;
    for (auto& [above, price] : rates[names.id]) {
      price = static_cast<Attodollars>(std::min<__int128_t>(
          __int128_t{price} * factor / kOnce, std::numeric_limits<Attodollars>::max()));
    }
  }
}

Sheet multiplied(Sheet sheet, Factor factor) {
  multiply(sheet.standard, factor);
  for (auto& tier : sheet.tiers) multiply(tier.second, factor);
  return sheet;
}

// The dearest of some prices, for each class.
class Bound {
 public:
  void cover(const Price& price) {
    for (const auto& names : kClasses) {
      dearest_[names.id] = std::max(dearest_[names.id], price.*names.member);
    }
  }

  void raise(PriceCeiling& ceiling, const PriceTerms& terms) const {
    const auto dearest = [&](TokenClass id, bool applies = true) {
      return applies ? dearest_[id] : 0;
    };
    ceiling.input = std::max({ceiling.input, dearest(kInput), dearest(kCached),
                              dearest(kCacheWrite), dearest(kCacheWriteHour, terms.caches_for_hour),
                              dearest(kAudioInput, terms.audio)});
    ceiling.output = std::max({ceiling.output, dearest(kOutput), dearest(kReasoning),
                               dearest(kAudioOutput, terms.audio)});
    ceiling.search = std::max(ceiling.search, dearest(kSearch));
  }

 private:
  std::array<Attodollars, kClasses.size()> dearest_{};
};

bool is_priority(std::string_view tier) {
  return std::ranges::find(kPriorityNames, tier) != kPriorityNames.end();
}

// Whether a call that asks for `asked` is sure not to be moved up to a premium tier.
bool is_ordinary(std::string_view asked) {
  return asked == "default" || asked == "standard_only" || asked == "flex";
}

// A sheet, worked out for each service tier and each band of input length.
class Table {
 public:
  explicit Table(const Sheet& sheet) {
    std::set<std::int64_t> starts;
    const auto add_starts = [&](const Rates& rates) {
      for (const auto& steps : rates) {
        for (const auto& step : steps) starts.insert(step.first);
      }
    };
    add_starts(sheet.standard);
    for (const auto& tier : sheet.tiers) add_starts(tier.second);
    for (const std::int64_t above : starts) add_band(sheet, above);
  }

  [[nodiscard]] const Price& price(std::int64_t input_tokens, std::string_view tier) const {
    const Band& band = band_of(input_tokens);
    const Tier* named = band.find(tier);
    return named != nullptr ? named->price : band.standard.price;
  }

  [[nodiscard]] const Bound& bound(std::int64_t input_tokens, std::string_view tier) const {
    const Band& band = band_of(input_tokens);
    if (const Tier* named = band.find(tier)) return named->bound;
    return is_ordinary(tier) ? band.standard.bound : band.any;
  }

 private:
  struct Tier {
    std::string name;
    Price price;
    Bound bound;  // Over this band and the shorter ones.
  };

  struct Band {
    std::int64_t above = kBase;
    Tier standard;
    std::vector<Tier> tiers;
    Bound any;

    [[nodiscard]] const Tier* find(std::string_view name) const {
      const auto found = std::ranges::find(tiers, name, &Tier::name);
      return found == tiers.end() ? nullptr : &*found;
    }
  };

  void add_band(const Sheet& sheet, std::int64_t above) {
    // Starting from the band before carries its bounds over.
    Band band = bands_.empty() ? Band{.tiers{sheet.tiers.size(), Tier{}}} : bands_.back();
    band.above = above;
    band.standard.price = resolve(sheet.standard, sheet.standard, above);
    band.standard.bound.cover(band.standard.price);
    band.any.cover(band.standard.price);
    auto next = band.tiers.begin();
    for (const auto& [name, rates] : sheet.tiers) {
      next->name = name;
      next->price = resolve(rates, sheet.standard, above);
      ++next;
    }
    for (Tier& asked : band.tiers) {
      band.any.cover(asked.price);
      // A provider may serve the call as standard, or not say how it did.
      asked.bound.cover(band.standard.price);
      for (const Tier& served : band.tiers) {
        if (&served == &asked || (is_priority(served.name) && is_priority(asked.name))) {
          asked.bound.cover(served.price);
        }
      }
    }
    bands_.push_back(std::move(band));
  }

  [[nodiscard]] const Band& band_of(std::int64_t input_tokens) const {
    auto band = bands_.end() - 1;
    while (band != bands_.begin() && input_tokens <= band->above) --band;
    return *band;
  }

  std::vector<Band> bands_;
};

template <typename T>
std::size_t last_started(const std::vector<T>& starts, T now) {
  std::size_t index = starts.size() - 1;
  while (index > 0 && now < starts[index]) --index;
  return index;
}

class ScheduledTariff final : public Tariff {
 public:
  explicit ScheduledTariff(Schedule schedule) : schedule_{std::move(schedule)} {
    const Surcharges& factors = schedule_.surcharges;
    for (const Sheet& sheet : schedule_.sheets) {
      const Sheet fast = multiplied(sheet, factors.fast);
      tables_.push_back({Table{sheet}, Table{fast}, Table{multiplied(sheet, factors.us_only)},
                         Table{multiplied(fast, factors.us_only)}});
    }
  }

  [[nodiscard]] const Price& price(std::int64_t input_tokens,
                                   const PriceTerms& terms) const override {
    return tables_at(terms.time)[options_of(terms)].price(input_tokens, terms.service_tier);
  }

  [[nodiscard]] PriceCeiling ceiling(std::int64_t input_tokens,
                                     const PriceTerms& terms) const override {
    const Tables& tables = tables_at(terms.time);
    const unsigned asked = options_of(terms);
    PriceCeiling ceiling;
    // A provider may serve the call without an option that it asked for.
    for (unsigned served = 0; served <= asked; ++served) {
      if ((served & ~asked) != 0) continue;
      tables[served].bound(input_tokens, terms.service_tier).raise(ceiling, terms);
    }
    return ceiling;
  }

  [[nodiscard]] const Schedule& schedule() const { return schedule_; }

 private:
  using Tables = std::array<Table, 4>;  // By options_of().

  static unsigned options_of(const PriceTerms& terms) {
    return (terms.fast ? 1U : 0U) | (terms.us_only ? 2U : 0U);
  }

  [[nodiscard]] const Tables& tables_at(Time time) const {
    const Micros time_of_day = time.time_since_epoch() % std::chrono::days{1};
    return tables_[last_started(schedule_.dates, time) * schedule_.times_of_day.size() +
                   last_started(schedule_.times_of_day, time_of_day)];
  }

  Schedule schedule_;
  std::vector<Tables> tables_;
};

bool is_complete(const Sheet& sheet) {
  return sheet.standard[kInput].contains(kBase) && sheet.standard[kOutput].contains(kBase);
}

}  // namespace

std::shared_ptr<const Tariff> make_tariff(Schedule schedule) {
  if (!std::ranges::all_of(schedule.sheets, is_complete)) return nullptr;
  return std::make_shared<ScheduledTariff>(std::move(schedule));
}

const Schedule& schedule_of(const Tariff& tariff) {
  return dynamic_cast<const ScheduledTariff&>(tariff).schedule();
}

}  // namespace weir::pricing
