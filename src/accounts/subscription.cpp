#include "accounts/subscription.h"

#include <algorithm>

namespace weir {
namespace {

constexpr Period kMonth{Period::Kind::months, 1};

// A bare date is that day's midnight where the owner is.
std::optional<Time> moment(const json::object& fields, std::string_view name,
                           const Calendar& calendar) {
  const std::string_view text = text_in(fields, name);
  if (text.empty()) return std::nullopt;
  const auto time = parse_time(text);
  if (!time || text.find(':') != std::string_view::npos) return time;
  return calendar.start_of(Calendar{}.day_of(*time));
}

Calendar calendar_of(const json::object& fields, const Plan* plan, const Catalog& catalog) {
  Calendar calendar{plan != nullptr && plan->zone ? *plan->zone : catalog.config()->zone};
  if (const std::string_view name = text_in(fields, "timezone"); !name.empty()) {
    if (const auto zone = parse_zone(name)) calendar.zone = *zone;
  }
  if (const auto start = moment(fields, "plan_starts_at", calendar)) {
    calendar.anchor = calendar.day_of(*start);
  }
  return calendar;
}

// From a cycle's first day, months go to later first days: 28 February may lead to 31 March.
Time extended(Time from, Period period, const Calendar& calendar) {
  const Time cycle_start = calendar.window(kMonth, from).start;
  if (period.kind != Period::Kind::months ||
      calendar.day_of(from) != calendar.day_of(cycle_start)) {
    return calendar.add(from, period);
  }
  Time boundary = cycle_start;
  for (int month = 0; month < period.count && boundary < kNever; ++month) {
    boundary = calendar.window(kMonth, boundary).end;
  }
  return std::min(boundary + (from - cycle_start), kNever);
}

Time time_of(const json::value& change) {
  return parse_time(text_in(change.as_object(), "at")).value_or(kEpoch);
}

void apply(const json::object& change, Time at, const Catalog& catalog, json::object& fields) {
  for (const std::string_view name : {"plan", "timezone", "plan_starts_at", "plan_expires_at"}) {
    copy_members(change, {name}, fields);
    if (text_in(fields, name).empty()) fields.erase(name);
  }
  if (flag_in(change, "restart_cycle")) fields["plan_starts_at"] = format_time(at);
  const Result<Period> period = Period::parse(text_in(change, "extend_by"));
  if (!period) return;
  const Calendar calendar =
      calendar_of(fields, catalog.find_plan(text_in(fields, "plan")), catalog);
  const Time start = moment(fields, "plan_starts_at", calendar).value_or(at);
  const auto expiry = moment(fields, "plan_expires_at", calendar);
  // Time that was paid for is kept, and time that has lapsed is not charged for.
  const Time from = std::max({at, start, expiry.value_or(start)});
  fields["plan_expires_at"] = format_time(extended(from, *period, calendar));
}

}  // namespace

Steady apply_due_changes(json::object& fields, const Catalog& catalog, Time now) {
  Steady steady;
  if (!fields.contains("plan_changes")) return steady;
  json::array changes = std::move(fields["plan_changes"].as_array());
  fields.erase("plan_changes");
  json::array to_come;
  for (json::value& change : changes) {
    const Time at = time_of(change);
    steady.note(at, now);
    if (at <= now) {
      apply(change.as_object(), at, catalog, fields);
    } else {
      to_come.push_back(std::move(change));
    }
  }
  if (!to_come.empty()) fields["plan_changes"] = std::move(to_come);
  return steady;
}

Subscription subscription_at(json::object fields, const Catalog& catalog, Time now) {
  using State = Subscription::State;
  Subscription result{.steady = apply_due_changes(fields, catalog, now)};
  result.plan = result.chosen = catalog.find_plan(text_in(fields, "plan"));
  result.calendar = calendar_of(fields, result.plan, catalog);
  result.expires = moment(fields, "plan_expires_at", result.calendar).value_or(kNever);
  result.steady.note(result.expires, now);
  if (result.calendar.anchor) {
    const Time start = result.calendar.start_of(*result.calendar.anchor);
    result.steady.note(start, now);
    if (now < start) result.state = State::not_started;
  }
  // A plan that has gone must not leave its owners without limits.
  if (result.plan == nullptr && fields.contains("plan")) result.state = State::ended;
  if (now < result.expires) return result;

  const Plan* next =
      result.plan == nullptr ? nullptr : catalog.find_plan(result.plan->after_expiry);
  if (next == nullptr) {
    result.state = State::ended;
    return result;
  }
  result.plan = next;
  result.expires = kNever;
  if (next->zone) result.calendar = calendar_of(fields, next, catalog);
  return result;
}

void schedule_change(json::object& fields, json::object change) {
  json::array& changes = fields.emplace("plan_changes", json::array()).first->value().as_array();
  json::value added = std::move(change);
  const auto* place = std::ranges::upper_bound(changes, time_of(added), {}, time_of);
  changes.insert(place, std::move(added));
}

bool cancel_change(json::object& fields, std::string_view id) {
  json::value* list = fields.if_contains("plan_changes");
  if (list == nullptr) return false;
  json::array& changes = list->as_array();
  const auto* found = std::ranges::find(
      changes, id, [](const json::value& change) { return text_in(change.as_object(), "id"); });
  if (found == changes.end()) return false;
  changes.erase(found);
  if (changes.empty()) fields.erase("plan_changes");
  return true;
}

Result<> check_dates(const json::object& fields) {
  const auto start = moment(fields, "plan_starts_at", {});
  const auto expiry = moment(fields, "plan_expires_at", {});
  if (start && expiry && *expiry < *start) {
    return invalid("plan_expires_at", "must not be before plan_starts_at");
  }
  return {};
}

}  // namespace weir
