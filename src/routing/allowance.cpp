#include "routing/allowance.h"

#include <algorithm>

namespace weir {

Cell Allowance::cell_of(const Limit& limit, Time now) const {
  Cell cell = cell_for(limit, owner_, calendar_, now);
  cell.from_ledger = false;  // A budget reads the ledger in configure().
  return cell;
}

void Allowance::configure(std::span<const Limit> limits, const Calendar& calendar,
                          Nanodollars spent, Time now) {
  limits_.assign(limits.begin(), limits.end());
  calendar_ = calendar;
  std::vector<Counter> earlier = std::exchange(counters_, {});
  for (const Limit& limit : limits_) {
    Counter& counter = counters_.emplace_back();
    counter.unit = limit.unit;
    counter.cell = cell_of(limit, now);
    const auto same = std::ranges::find(earlier, counter.cell.id,
                                        [](const Counter& each) { return each.cell.id; });
    if (same != earlier.end()) {
      counter.state = std::move(same->state);
      counter.held_by_all = same->held_by_all;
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
  if (now >= counter.cell.until) counter.cell = cell_of(limits_[index], now);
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
    const auto& [unit, cell, state, held_by_all] = advance(i, now);
    const Reading reading = state.read(cell, now);
    const bool drains = cell.kind == Cell::Kind::draining;
    const std::int64_t capacity = limits_[i].limit;
    const std::int64_t most = drains ? capacity : capacity - reading.level;
    if (most <= 0) return {Room::Kind::spent, cell.until == kNever ? Micros{0} : cell.until - now};
    // A call that could never fit takes all that there is, and so runs alone.
    const std::int64_t excess = reading.level + std::max(reading.held, held_by_all) +
                                std::min(size.in(unit), most) - capacity;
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
    auto& [unit, cell, state, held_by_all] = advance(i, now);
    if (unit == Unit::requests) {
      state.charge(cell, 1, now, now);
    } else {
      state.hold(cell, size.in(unit));
      holds.emplace_back(cell, size.in(unit));
      if (owner_ != kNobody) held_by_all += size.in(unit);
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

void Allowance::add_shared_use(const CallSize& size, SharedUse& use, Time now) {
  if (owner_ == kNobody) return;
  for (std::size_t i = 0; i < limits_.size(); ++i) {
    const Counter& counter = advance(i, now);
    const std::int64_t capacity = limits_[i].limit;
    const std::int64_t most =
        counter.cell.kind == Cell::Kind::draining ? capacity : left_of(i, now);
    use.claims.push_back({.cell = counter.cell,
                          .capacity = capacity,
                          .amount = std::min(size.in(counter.unit), most),
                          .spent_at_once = counter.unit == Unit::requests});
    use.units.push_back(counter.unit);
  }
}

void Allowance::follow(const Claim& claim, Time now) {
  for (std::size_t i = 0; i < limits_.size(); ++i) {
    auto& [unit, cell, state, held_by_all] = advance(i, now);
    if (cell.id != claim.cell.id || cell.until != claim.cell.until) continue;
    const std::int64_t behind = claim.reading.level - state.read(cell, now).level;
    // A budget is not divided into shares, and the ledger may know more of it than Redis does.
    if (unit != Unit::usd || behind > 0) state.charge(cell, behind, now, now);
    held_by_all = unit == Unit::usd ? claim.reading.held : claim.in_flight();
  }
}

}  // namespace weir
