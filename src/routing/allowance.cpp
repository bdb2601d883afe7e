#include "routing/allowance.h"

#include <algorithm>

#include "limits/claim.h"

namespace weir {
namespace {

Cell cell_of(const Limit& limit, const Calendar& calendar, Time now) {
  Cell cell = cell_for(limit, kNobody, calendar, now);
  cell.from_ledger = false;  // A budget reads the ledger once, in configure().
  return cell;
}

}  // namespace

void Allowance::configure(std::span<const Limit> limits, const Calendar& calendar,
                          Nanodollars spent, Time now) {
  limits_.assign(limits.begin(), limits.end());
  calendar_ = calendar;
  std::vector<Counter> earlier = std::exchange(counters_, {});
  for (const Limit& limit : limits_) {
    Counter& counter = counters_.emplace_back();
    counter.unit = limit.unit;
    counter.cell = cell_of(limit, calendar, now);
    const auto same = std::ranges::find(earlier, counter.cell.id,
                                        [](const Counter& each) { return each.cell.id; });
    if (same != earlier.end()) {
      counter.state = std::move(same->state);
      earlier.erase(same);
    }
    if (limit.unit != Unit::usd) continue;
    const std::int64_t counted = counter.state.read(counter.cell, now).level;
    if (spent > counted) counter.state.charge(counter.cell, spent - counted, now, now);
  }
  // Calls in flight may still hold these.
  counters_.insert(counters_.end(), earlier.begin(), earlier.end());
}

Allowance::Counter& Allowance::advance(std::size_t index, Time now) {
  Counter& counter = counters_[index];
  if (now >= counter.cell.until) counter.cell = cell_of(limits_[index], calendar_, now);
  counter.state.advance(counter.cell, now);
  return counter;
}

std::int64_t Allowance::left_of(std::size_t index, Time now) {
  const Counter& counter = advance(index, now);
  return limits_[index].limit - counter.state.read(counter.cell, now).level;
}

Room Allowance::room_for(const CallSize& size, Time now) {
  Room room;
  for (std::size_t i = 0; i < limits_.size(); ++i) {
    const auto& [unit, cell, state] = advance(i, now);
    const Reading reading = state.read(cell, now);
    const bool drains = cell.kind == Cell::Kind::draining;
    const std::int64_t capacity = limits_[i].limit;
    const std::int64_t most = drains ? capacity : capacity - reading.level;
    if (most <= 0) return {Room::Kind::spent, cell.until == kNever ? Micros{0} : cell.until - now};
    // A call that could never fit takes all that there is, and so runs alone.
    const std::int64_t excess =
        reading.level + reading.held + std::min(size.in(unit), most) - capacity;
    if (excess <= 0) continue;
    room = std::max(room,
                    drains && excess <= reading.level
                        ? Room::after(std::max(state.freed_at(cell, excess, now) - now, Micros{1}))
                        : Room{Room::Kind::after_a_call});
  }
  return room;
}

void Allowance::take(const CallSize& size, Holds& holds, Time now) {
  for (std::size_t i = 0; i < limits_.size(); ++i) {
    auto& [unit, cell, state] = advance(i, now);
    if (unit == Unit::requests) {
      state.charge(cell, 1, now, now);
    } else {
      state.hold(cell, size.in(unit));
      holds.emplace_back(cell, size.in(unit));
    }
  }
}

void Allowance::settle(Holds& holds, const CallSize& used, Time now) {
  for (const auto& [cell, amount] : holds) {
    Counter& counter =
        *std::ranges::find(counters_, cell.id, [](const Counter& each) { return each.cell.id; });
    counter.state.advance(counter.cell, now);
    counter.state.hold(cell, -amount);
    if (counter.unit != Unit::concurrent) {
      counter.state.charge(cell.until == kNever ? counter.cell : cell, used.in(counter.unit), now,
                           now);
    }
  }
  holds.clear();
}

}  // namespace weir
