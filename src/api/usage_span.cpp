#include "api/usage_span.h"

#include <fmt/core.h>

namespace weir::api {
namespace {

constexpr Micros kSpanMax = std::chrono::days{400};

// A date with no time is a day in the caller's zone, and the end takes the whole of it.
std::optional<Time> read_bound(Fields& query, std::string_view name, const Calendar& calendar) {
  const std::optional<Time> time = query.time(name);
  if (!time || query.text(name).size() > std::string_view{"2000-01-01"}.size()) return time;
  return calendar.start_of(Calendar{}.day_of(*time) + (name == "to" || name == "end_date" ? 1 : 0));
}

// Whichever of a bound's two names the query uses.
std::string_view bound_name(Fields& query, std::string_view name, std::string_view synonym) {
  const bool has_name = query.value(name) != nullptr;
  if (query.value(synonym) == nullptr) return name;
  if (has_name) query.fail(synonym, fmt::format("cannot go with {}", name));
  return synonym;
}

}  // namespace

const Calendar& calendar_of(const Parties& parties) {
  const Party* chosen = &parties.all.back();
  for (const Party& party : parties.all) {
    if (!party.terms->plan.empty()) chosen = &party;
  }
  return chosen->terms->calendar;
}

Window read_span(Fields& query, const Calendar& calendar, Time end, Micros length) {
  const std::string_view first = bound_name(query, "from", "start_date");
  const std::string_view last = bound_name(query, "to", "end_date");
  const Time to = read_bound(query, last, calendar).value_or(end);
  const Time from = read_bound(query, first, calendar).value_or(std::max(kEpoch, to - length));
  if (from > to) query.fail(first, fmt::format("must not be after {}", last));
  if (to - from > kSpanMax) query.fail(first, fmt::format("must be within 400 days of {}", last));
  return {from, to};
}

}  // namespace weir::api
