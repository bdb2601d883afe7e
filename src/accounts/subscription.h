#pragma once

#include <cstdint>

#include "accounts/catalog.h"

// An owner's plan as a function of the clock. It is read from the fields plan, timezone,
// plan_starts_at and plan_expires_at, and from plan_changes: those still to come, by their `at`.
namespace weir {

// The stretch of time around `now` in which nothing scheduled happens.
struct Steady {
  Time from = kEpoch;
  Time until = kNever;

  void note(Time event, Time now) {
    if (event <= now) {
      from = std::max(from, event);
    } else {
      until = std::min(until, event);
    }
  }
  [[nodiscard]] bool holds(Time time) const { return from <= time && time < until; }
};

struct Subscription {
  enum class State : std::uint8_t { active, not_started, ended };
  State state = State::active;
  const Plan* chosen = nullptr;
  const Plan* plan = nullptr;  // After the expiry, the plan that follows, if one does.
  Calendar calendar;
  Time expires = kNever;
  Steady steady;
};

// Moves the changes that are due from plan_changes into the other fields.
Steady apply_due_changes(json::object& fields, const Catalog& catalog, Time now);
Subscription subscription_at(json::object fields, const Catalog& catalog, Time now);

// Puts a change in plan_changes, after those with the same `at`.
void schedule_change(json::object& fields, json::object change);
bool cancel_change(json::object& fields, std::string_view id);

// Refuses a subscription that ends before it starts.
Result<> check_dates(const json::object& fields);

}  // namespace weir
