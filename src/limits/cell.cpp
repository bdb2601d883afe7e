#include "limits/cell.h"

#include <algorithm>
#include <utility>

namespace weir {
namespace {

using Wide = __int128;

// Threads read the clock a moment before they reach the counters, so times arrive out of order.
constexpr Micros kClockSlack = std::chrono::milliseconds{250};
constexpr int kPeriodsCountedAhead = 3;
constexpr Micros kQuotaKeptFor = std::chrono::hours{6};
constexpr Micros kTransientKeptFor = std::chrono::minutes{10};
// Refused calls too have levels read, and nothing limits how many of those there are.
constexpr Micros kTransientReadKeptFor = std::chrono::seconds{10};

// Most products fit in 64 bits, where division is several times quicker.
Wide divide(Wide dividend, std::int64_t divisor) {
  if (dividend == static_cast<std::int64_t>(dividend)) {
    return static_cast<std::int64_t>(dividend) / divisor;
  }
  return dividend / divisor;
}

Micros drain_time(const Cell& cell, std::int64_t amount, std::int64_t carry) {
  if (amount <= 0) return Micros{0};
  const Micros longest = kNever.time_since_epoch();
  if (cell.drain_amount == 0) return longest;
  const Wide work = Wide{amount} * cell.drain_period.count() - carry;
  const Wide micros = divide(work + cell.drain_amount - 1, cell.drain_amount);
  return Micros{static_cast<std::int64_t>(std::min<Wide>(micros, longest.count()))};
}

// Errs strict both ways. The drain since a late charge may have gone to other calls, so the charge
// counts in full for one period; a refund returns only what cannot have drained.
std::int64_t undrained_part(const Cell& cell, std::int64_t amount, Micros age) {
  if (amount > 0) age -= cell.drain_period;
  const std::int64_t gone = age > Micros{0} ? cell.drained_in(age) : 0;
  return amount - std::clamp(amount, -gone, gone);
}

}  // namespace

Micros Cell::time_to_drain(std::int64_t amount) const { return drain_time(*this, amount, 0); }

std::int64_t Cell::drained_in(Micros time) const {
  const Wide amount = divide(Wide{time.count()} * drain_amount, drain_period.count());
  return static_cast<std::int64_t>(std::clamp<Wide>(amount, 0, kAmountMax));
}

void CellState::advance(const Cell& cell, Time now) {
  if (cell.from_ledger && cell.kind != Cell::Kind::window) {
    // Use that had aged out counts again if the clock steps back, and only the ledger still has it.
    if (mark_ - now > kClockSlack) forget_level();
    if (cell.kind == Cell::Kind::sliding) mark_ = std::max(mark_, now);
  }
  if (cell.kind == Cell::Kind::draining) return drain(cell, now);
  if (slots_.empty() || slots_.front().until + kClockSlack > now) return;
  const auto is_over = [&](const Slot& slot) {
    return slot.until + kClockSlack <= now && slot.held == 0 && slot.until != mark_;
  };
  slots_.erase(std::remove_if(slots_.begin(), slots_.end(), is_over), slots_.end());
}

void CellState::drain(const Cell& cell, Time now) {
  Slot& slot = slot_for(kNever);
  // A clock stepped back must neither freeze the bucket nor refill it by stepping forward again.
  if (mark_ - now > kClockSlack) follow_clock_step(now - mark_);
  if (now < mark_) return;
  if (now - mark_ >= behind_) follow_clock_step(behind_);
  // A rate's debt ends when it would have under the limit that ran it up.
  if (!cell.from_ledger && now >= idle_at_) slot.level = 0;
  if (slot.level > 0) {
    const Wide work = Wide{(now - mark_).count()} * cell.drain_amount + carry_;
    const Wide drained = divide(work, cell.drain_period.count());
    carry_ = static_cast<std::int64_t>(work - drained * cell.drain_period.count());
    slot.level -= static_cast<std::int64_t>(std::min<Wide>(drained, slot.level));
  }
  if (slot.level == 0) carry_ = 0;
  mark_ = now;
}

void CellState::follow_clock_step(Micros step) {
  mark_ += step;
  idle_at_ += step;
  behind_ -= step;
}

bool CellState::counts(const Slot& slot, const Cell& cell, Time now) {
  if (cell.kind != Cell::Kind::sliding) return slot.until == cell.until;
  // Use under a clock that was far ahead must not fill the window until that date.
  return slot.until > now && slot.until - now <= kPeriodsCountedAhead * cell.drain_period;
}

bool CellState::is_known(const Cell& cell) const {
  if (!cell.from_ledger) return true;
  return known_ && edition_ == cell.edition &&
         (cell.kind != Cell::Kind::window || mark_ == cell.until);
}

Reading CellState::read(const Cell& cell, Time now) const {
  Reading reading{.known = is_known(cell), .empty_at = now};
  for (const Slot& slot : slots_) {
    if (counts(slot, cell, now)) {
      reading.level += slot.level;
      reading.held += slot.held;
      if (slot.level > 0) reading.empty_at = slot.until;
    } else {
      reading.held_earlier += slot.held;
    }
  }
  if (cell.kind == Cell::Kind::window) reading.empty_at = cell.until;
  if (cell.kind == Cell::Kind::draining) reading.empty_at = freed_at(cell, reading.level, now);
  return reading;
}

Time CellState::freed_at(const Cell& cell, std::int64_t excess, Time now) const {
  if (excess <= 0) return now;
  if (cell.kind == Cell::Kind::draining) {
    Time drained = std::max(now, mark_) + drain_time(cell, excess, carry_);
    if (!cell.from_ledger && slots_.front().held == 0) drained = std::min(drained, idle_at_);
    if (drained - mark_ >= behind_) drained += behind_;
    return std::min(drained, kNever);
  }
  for (const Slot& slot : slots_) {
    if (counts(slot, cell, now)) excess -= slot.level + slot.held;
    if (excess <= 0) return slot.until;
  }
  return cell.until;
}

CellState::Slot& CellState::slot_for(Time until) {
  auto* place = slots_.end();
  while (place != slots_.begin() && (place - 1)->until >= until) --place;
  if (place == slots_.end() || place->until != until) place = slots_.insert(place, {until});
  return *place;
}

void CellState::hold(const Cell& cell, std::int64_t amount) {
  if (amount != 0) slot_for(cell.until).held += amount;
}

void CellState::charge(const Cell& cell, std::int64_t amount, Time when, Time now) {
  if (amount == 0) return;
  if (!is_known(cell)) {
    // The level that it does know is now short of this charge, if the windows overlap.
    if (edition_ != cell.edition) forget_level();
    return;
  }
  // A level rebuilt from rollups does not keep a charge where its refund would look for it.
  if (amount < 0 && cell.from_ledger && cell.kind != Cell::Kind::window) return forget_level();

  const bool drains = cell.kind == Cell::Kind::draining;
  amount = std::clamp(amount, -kAmountMax, kAmountMax);
  if (drains) amount = undrained_part(cell, amount, now - when);
  Slot& slot = slot_for(cell.until);
  slot.level = std::clamp<std::int64_t>(slot.level + amount, 0, kAmountMax);
  if (cell.from_ledger) {
    idle_at_ = now + (cell.is_transient ? kTransientKeptFor : kQuotaKeptFor);
  } else {
    idle_at_ =
        drains ? mark_ + drain_time(cell, slot.level, carry_) : std::max(idle_at_, cell.until);
  }
}

void CellState::adopt_level(const Cell& cell, const CellState& rebuilt, Time now) {
  for (Slot& slot : slots_) slot.level = 0;
  for (const Slot& slot : rebuilt.slots_) slot_for(slot.until).level = slot.level;
  mark_ = cell.kind == Cell::Kind::window ? cell.until : std::max(rebuilt.mark_, now);
  behind_ = rebuilt.behind_;
  carry_ = rebuilt.carry_;
  idle_at_ = now + (cell.is_transient ? kTransientReadKeptFor : kQuotaKeptFor);
  edition_ = cell.edition;
  known_ = true;
}

std::vector<std::pair<Time, std::int64_t>> CellState::holds() const {
  std::vector<std::pair<Time, std::int64_t>> holds;
  for (const Slot& slot : slots_) {
    if (slot.held != 0) holds.emplace_back(slot.until, slot.held);
  }
  return holds;
}

bool CellState::is_idle(Time now) const {
  return idle_at_ + behind_ + kClockSlack <= now &&
         std::ranges::all_of(slots_, [](const Slot& slot) { return slot.held == 0; });
}

void CellState::save(std::vector<std::int64_t>& words) const {
  words.insert(words.end(), {mark_.time_since_epoch().count(), carry_,
                             idle_at_.time_since_epoch().count(), std::ssize(slots_)});
  for (const Slot& slot : slots_) {
    words.insert(words.end(), {slot.until.time_since_epoch().count(), slot.level});
  }
}

CellState CellState::restore(std::span<const std::int64_t>& words) {
  const auto take = [&]() -> std::int64_t {
    if (words.empty()) return 0;
    return std::exchange(words, words.subspan(1)).front();
  };
  CellState state;
  state.mark_ = Time{Micros{take()}};
  state.carry_ = take();
  state.idle_at_ = Time{Micros{take()}};
  for (std::int64_t slots = take(); slots > 0 && !words.empty(); --slots) {
    state.slots_.push_back({Time{Micros{take()}}, take()});
  }
  return state;
}

}  // namespace weir
