#include "tokens/listing.h"

#include <set>
#include <span>

namespace weir::pricing {
namespace {

bool applies(const Offer& offer, Time date, Micros time_of_day) {
  const bool opened = time_of_day >= offer.opens;
  const bool closed = time_of_day >= offer.closes;
  return date >= offer.from && (offer.closes < offer.opens ? opened || !closed : opened && !closed);
}

Sheet sheet_at(std::span<const Offer> standard, std::span<const Offer> variants, Time date,
               Micros time_of_day) {
  Sheet sheet{.standard = standard.front().rates};
  for (const Offer& offer : standard) {
    if (applies(offer, date, time_of_day)) sheet.standard = offer.rates;
  }
  for (const Offer& offer : variants) {
    if (!applies(offer, date, time_of_day)) continue;
    Rates& rates = sheet.tiers[offer.tier];
    for (const auto& names : kClasses) {
      if (rates[names.id].empty()) rates[names.id] = offer.rates[names.id];
    }
  }
  return sheet;
}

}  // namespace

Schedule schedule_for(const ListedModel& model, bool with_tiers) {
  const std::span<const Offer> standard = model.standard;
  const auto variants = with_tiers ? std::span{model.variants} : std::span<const Offer>{};
  std::set<Time> dates{kEpoch};
  std::set<Micros> times_of_day{Micros{0}};
  for (const auto offers : {standard, variants}) {
    for (const Offer& offer : offers) {
      dates.insert(offer.from);
      times_of_day.insert({offer.opens, offer.closes % std::chrono::days{1}});
    }
  }
  Schedule schedule{.dates{dates.begin(), dates.end()},
                    .times_of_day{times_of_day.begin(), times_of_day.end()},
                    .surcharges = model.surcharges};
  for (const Time date : dates) {
    for (const Micros time_of_day : times_of_day) {
      schedule.sheets.push_back(sheet_at(standard, variants, date, time_of_day));
    }
  }
  return schedule;
}

}  // namespace weir::pricing
