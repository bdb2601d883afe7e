#include "routing/ceiling.h"

#include <cmath>

namespace weir {
namespace {

using namespace std::chrono_literals;

// Left unused, because weir's sizes are estimates and calls overtake each other.
constexpr double kReserve = 0.03;
constexpr Micros kTransit = 10ms;
// No report stops calls for longer, so a wrong one is soon replaced.
constexpr Micros kTrustedFor = 65s;
// While a report that is on its way may show room, a longer wait is no reason to refuse a call.
constexpr Micros kReportAwaited = 1s;

}  // namespace

double Ceiling::per_second() const {
  return comes_back_at_once_ ? limit_ / in_seconds(window_) : refill_;
}

double Ceiling::room_at(Instant now) const {
  if (comes_back_at_once_) return now >= full_at_ ? limit_ : room_;
  return std::min(limit_, room_ + refill_ * in_seconds(std::max(now - as_of_, 0us)));
}

void Ceiling::advance(Instant now) {
  room_ = room_at(now);
  as_of_ = now;
  if (now >= full_at_) full_at_ = now + window_;
}

Micros Ceiling::wait_for(std::int64_t amount, Instant now) const {
  if (!is_known()) return 0us;
  const double needed =
      std::min(limit_, static_cast<double>(amount) + std::floor(limit_ * kReserve));
  const double lacking = needed - room_at(now);
  if (lacking <= 0) return 0us;
  Micros wait = comes_back_at_once_ ? full_at_ - now : from_seconds(lacking / refill_);
  if (lacking <= unanswered_) wait = std::min(wait, kReportAwaited);
  return std::clamp<Micros>(as_of_ + kTrustedFor - now, 0us, wait);
}

Ceiling::Mark Ceiling::take(std::int64_t amount, Instant now) {
  if (is_known()) {
    advance(now);
    room_ -= static_cast<double>(amount);
  }
  taken_ += static_cast<double>(amount);
  const double earlier = std::exchange(unanswered_, unanswered_ + static_cast<double>(amount));
  return {now, taken_, earlier, static_cast<double>(amount)};
}

void Ceiling::note_report(const LimitReport::Level& report, Mark sent, Instant now) {
  const Instant full_at = sent.at + report.until_full + kTransit;
  if (!report.is_given() || sent.at < newest_report_) return;
  if (comes_back_at_once_ && full_at <= now) return;  // It speaks of a window that is over.
  const auto limit = static_cast<double>(report.limit);
  const auto remaining = static_cast<double>(report.remaining);
  const bool is_first = limit != limit_;
  if (is_first) {
    limit_ = limit;
    refill_ = limit / 60;
  }
  advance(now);
  newest_report_ = sent.at;
  full_at_ = full_at;
  window_ = std::max(window_, report.until_full + kTransit);
  if (remaining < limit && report.until_full > 0us) {
    refill_ = (limit - remaining) / in_seconds(report.until_full);
  }
  const double refilled = comes_back_at_once_ ? 0 : refill_ * in_seconds(now - sent.at);
  const double room = std::min(limit, remaining + refilled - (taken_ - sent.taken));
  // Bad news counts at once. So does good news, such as a cached prompt that was not counted,
  // unless an overtaken call could explain it: that part counts as it is repeated.
  room_ =
      is_first || room < room_ ? room : std::max(room - sent.overtaken, room_ + (room - room_) / 4);
}

bool Ceiling::note_refusal(const LimitReport::Level& report, std::int64_t amount,
                           std::optional<Micros> retry_after, Instant now) {
  if (!report.is_given() || report.remaining >= amount) return false;
  advance(now);
  room_ = std::min(room_, static_cast<double>(report.remaining));
  comes_back_at_once_ =
      report.until_full > 0us && 2 * retry_after.value_or(report.until_full) >= report.until_full;
  return true;
}

}  // namespace weir
