#include "limits/cell.h"

#include <algorithm>
#include <utility>

namespace weir {
namespace {

using Wide = __int128;

// Threads read the clock a moment before they reach the counters, so times arrive out of order.
constexpr Micros kClockSlack = std::chrono::milliseconds{250};
constexpr Micros kQuotaKeptFor = std::chrono::hours{6};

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

}  // namespace

Micros Cell::time_to_drain(std::int64_t amount) const { return drain_time(*this, amount, 0); }

std::int64_t Cell::drained_in(Micros time) const {
  const Wide amount = divide(Wide{time.count()} * drain_amount, drain_period.count());
  return static_cast<std::int64_t>(std::clamp<Wide>(amount, 0, kAmountMax));
}

void CellState::advance(const Cell& cell, Time now) {
  if (cell.kind == Cell::Kind::draining) return drain(cell, now);
  if (slots_.empty() || slots_.front().until + kClockSlack > now) return;
  const auto is_over = [&](const Slot& slot) {
    return slot.until + kClockSlack <= now && slot.held == 0 && slot.until != mark_;
  };
  slots_.erase(std::remove_if(slots_.begin(), slots_.end(), is_over), slots_.end());
}

void CellState::drain(const Cell& cell, Time now) {
  Slot& slot = slot_for(kNever);
  if (now < mark_) {
    // A clock stepped back must not freeze the bucket until it has caught up.
    if (mark_ - now > kClockSlack) mark_ = now;
    return;
  }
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

bool CellState::counts(const Slot& slot, const Cell& cell, Time now) {
  return cell.kind == Cell::Kind::window ? slot.until == cell.until : slot.until > now;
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
    const Time drained = std::min(kNever, std::max(now, mark_) + drain_time(cell, excess, carry_));
    const bool all_charged = slots_.front().held == 0;
    return !cell.from_ledger && all_charged ? std::min(drained, idle_at_) : drained;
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
  Slot& slot = slot_for(cell.until);
  Time empty_at = cell.until;
  if (cell.kind == Cell::Kind::draining) {
    const std::int64_t gone = when < now ? cell.drained_in(now - when) : 0;
    const std::int64_t left = amount - std::clamp(amount, -gone, gone);
    slot.level = std::clamp<std::int64_t>(slot.level + left, 0, kAmountMax);
    empty_at = mark_ + drain_time(cell, slot.level, carry_);
  } else {
    slot.level = std::max<std::int64_t>(0, slot.level + amount);
    empty_at = std::max(idle_at_, empty_at);
  }
  idle_at_ = cell.from_ledger ? now + kQuotaKeptFor : empty_at;
}

void CellState::adopt_level(const Cell& cell, const CellState& rebuilt, Time now) {
  for (Slot& slot : slots_) slot.level = 0;
  for (const Slot& slot : rebuilt.slots_) slot_for(slot.until).level = slot.level;
  mark_ = cell.kind == Cell::Kind::window ? cell.until : rebuilt.mark_;
  carry_ = rebuilt.carry_;
  idle_at_ = now + kQuotaKeptFor;
  edition_ = cell.edition;
  known_ = true;
}

bool CellState::is_idle(Time now) const {
  return idle_at_ + kClockSlack <= now &&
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
