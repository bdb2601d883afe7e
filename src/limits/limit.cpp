#include "limits/limit.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace weir {
namespace {

constexpr std::array<std::string_view, 7> kScopeNames{"gateway",  "team",       "user",   "key",
                                                      "customer", "deployment", "session"};

}  // namespace

std::string_view name_of(Unit unit) { return kUnitNames.at(static_cast<std::size_t>(unit)); }
std::string_view name_of(Mode mode) { return kModeNames.at(static_cast<std::size_t>(mode)); }
std::string_view name_of(Scope scope) { return kScopeNames.at(static_cast<std::size_t>(scope)); }
std::string_view name_of(Algorithm algorithm) {
  return kAlgorithmNames.at(static_cast<std::size_t>(algorithm));
}

bool matches_pattern(std::string_view pattern, std::string_view name) {
  std::size_t star = pattern.find('*');
  if (star == std::string_view::npos) return pattern == name;
  if (!name.starts_with(pattern.substr(0, star))) return false;
  name.remove_prefix(star);
  while (true) {
    pattern.remove_prefix(star + 1);
    star = pattern.find('*');
    if (star == std::string_view::npos) return name.ends_with(pattern);
    // The earliest match leaves the most for the rest, so there is never a need to go back.
    const std::size_t found = name.find(pattern.substr(0, star));
    if (found == std::string_view::npos) return false;
    name.remove_prefix(found + star);
  }
}

Limit Limit::make(Unit unit, Period per, std::int64_t limit) {
  Limit made{.unit = unit,
             .per = unit == Unit::concurrent ? Period{} : per,
             .limit = limit,
             .burst = limit};
  if (made.is_quota()) made.algorithm = Algorithm::fixed_window;
  return made;
}

bool Limit::is_quota() const {
  return unit != Unit::concurrent && (per.kind != Period::Kind::seconds ||
                                      std::chrono::seconds{per.count} >= std::chrono::hours{1});
}

bool Limit::is_window() const {
  return algorithm == Algorithm::fixed_window || algorithm == Algorithm::sliding_window;
}

std::string_view Limit::unit_name() const { return counts_sessions ? "sessions" : name_of(unit); }

bool Limit::covers(std::string_view model) const {
  return models.empty() || std::ranges::any_of(models, [model](const std::string& pattern) {
           return matches_pattern(pattern, model);
         });
}

bool Limit::same_subject(const Limit& other) const {
  return unit == other.unit && per == other.per && mode == other.mode && models == other.models &&
         per_session == other.per_session && counts_sessions == other.counts_sessions;
}

std::string Limit::amount_text(std::int64_t amount) const {
  return unit == Unit::usd ? "$" + format_dollars(amount) : std::to_string(amount);
}

std::string Limit::text() const {
  std::string words = amount_text(limit);
  if (unit != Unit::usd) {
    const std::string_view at_once = counts_sessions ? "active sessions" : "concurrent requests";
    words.append(" ").append(unit == Unit::concurrent ? at_once : name_of(unit));
    std::ranges::replace(words, '_', ' ');
    if (limit == 1) words.pop_back();
  }
  if (unit != Unit::concurrent) {
    words += per.kind == Period::Kind::total ? " in total" : " per " + per.text();
  }
  if (per_session) words += " in each session";
  if (!models.empty()) words += fmt::format(" for {}", fmt::join(models, ", "));
  return words;
}

bool Grant::extends(const Limit& limit) const {
  return limit.unit == unit && limit.is_quota() && limit.is_window() && limit.models == models &&
         !limit.per_session && (!per || *per == limit.per);
}

}  // namespace weir
