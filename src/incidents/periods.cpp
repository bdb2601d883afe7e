#include "incidents/periods.h"

#include <algorithm>

#include "limits/claim.h"

namespace weir::incidents {
namespace {

constexpr Micros kLongestMemory = std::chrono::days{400};

// How long use can go on counting in a sliding window or a bucket.
Micros memory_of(const Limit& limit, const Calendar& calendar) {
  const Cell cell = cell_for(limit, kNobody, calendar, kEpoch);
  const Micros memory = limit.is_window() ? cell.until - kEpoch : cell.time_to_drain(limit.burst);
  return std::min(memory, kLongestMemory);
}

Time bucket_before(Time time, Micros length) { return bucket_of(std::max(kEpoch, time - length)); }

}  // namespace

bool is_compensable(const Limit& limit) {
  return limit.is_quota() && !limit.per_session && limit.mode != Mode::shadow;
}

Periods::Periods(const Terms& terms, Window incident, Time now)
    : limits_{terms.limits}, calendar_{terms.calendar} {
  incident.end = std::clamp(now + Micros{1}, incident.start + Micros{1}, incident.end);
  months = cut_windows({Period::Kind::months, 1}, incident, now);
  span = {months.front().start, months.back().end};
  for (const Limit& limit : limits_) {
    if (!limit.is_quota() || limit.per_session) continue;
    Window affected;
    if (limit.algorithm == Algorithm::fixed_window) {
      const std::vector<Window> windows = cut_windows(limit.per, incident, now);
      affected = {windows.front().start, windows.back().end};
    } else {
      affected = cut_buckets(limit, incident, now);
    }
    if (!is_compensable(limit)) continue;
    quotas.push_back({limit, affected});
    span = {std::min(span.start, affected.start), std::max(span.end, affected.end)};
  }
  std::ranges::sort(cuts_);
}

std::vector<Window> Periods::cut_windows(Period period, Window incident, Time now) {
  std::vector<Window> windows;
  for (Time time = incident.start; time < incident.end; time = windows.back().end) {
    windows.push_back(calendar_.window(period, time));
    cuts_.push_back(windows.back().start);
  }
  cuts_.insert(cuts_.end(), {windows.back().end, calendar_.window(period, now).start});
  return windows;
}

// With no calendar, the period is the one that ends now if the incident still shows in it, and
// else the one that ended with the incident.
Window Periods::cut_buckets(const Limit& limit, Window incident, Time now) {
  const Window counting{bucket_before(now, memory_of(limit, calendar_)),
                        bucket_of(now) + 2 * kBucketWidth};
  by_bucket_ = {std::min(by_bucket_.start, counting.start), counting.end};
  Window affected = counting;
  if (incident.end <= counting.start) {
    affected = {bucket_before(incident.end, limit.per.length()),
                bucket_of(incident.end - Micros{1}) + kBucketWidth};
  }
  affected.start = std::min(affected.start, bucket_of(incident.start));
  cuts_.insert(cuts_.end(), {affected.start, affected.end, counting.end});
  return affected;
}

bool Periods::fits(const Terms& terms) const {
  return terms.limits == limits_ && terms.calendar.zone == calendar_.zone &&
         terms.calendar.anchor == calendar_.anchor;
}

Time Periods::stretch_of(Time time) const {
  if (by_bucket_.contains(time)) return bucket_of(time);
  return *std::prev(std::ranges::upper_bound(cuts_, time));
}

bool Periods::still_counts(const Piece& piece, const Limit& limit, Time now) const {
  if (!limit.is_window()) return piece.last + memory_of(limit, calendar_) > now;
  const Time used = limit.algorithm == Algorithm::fixed_window ? piece.first : piece.last;
  return cell_for(limit, kNobody, calendar_, used).until > now;
}

}  // namespace weir::incidents
