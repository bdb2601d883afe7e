#include "limits/calendar.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>

namespace weir {
namespace {

using Kind = Period::Kind;
using std::chrono::seconds;

constexpr std::int64_t kHour = 3600;
constexpr std::int64_t kDay = 24 * kHour;
constexpr std::int64_t kYearsMax = 100;
constexpr absl::CivilDay kFirstDay{1970, 1, 1};
constexpr absl::CivilMonth kFirstMonth{kFirstDay};
constexpr absl::CivilDay kFirstMonday{1970, 1, 5};

struct TimeUnit {
  std::string_view name;
  std::string_view suffix;
  Period period;
};

// The largest of each kind first, which is the one that text() prefers.
constexpr std::array<TimeUnit, 6> kTimeUnits{{
    {"month", "mo", {Kind::months, 1}},
    {"week", "w", {Kind::days, 7}},
    {"day", "d", {Kind::days, 1}},
    {"hour", "h", {Kind::seconds, kHour}},
    {"minute", "m", {Kind::seconds, 60}},
    {"second", "s", {Kind::seconds, 1}},
}};

Result<Period> canonical_period(Kind kind, std::int64_t count) {
  if (kind == Kind::seconds && count % kDay == 0) {
    kind = Kind::days;
    count /= kDay;
  }
  const std::int64_t days_max = kYearsMax * 366;
  const std::int64_t count_max = kind == Kind::months ? kYearsMax * 12
                                 : kind == Kind::days ? days_max
                                                      : INT32_MAX;
  if (count == 0) return Error{Cause::invalid_request, "must be longer than zero"};
  if (count > count_max) return Error{Cause::invalid_request, "is too long"};
  if (kind == Kind::seconds && count >= kHour && seconds{count} % kBucketWidth != Micros{0}) {
    return Error{Cause::invalid_request, "must be a multiple of 15 minutes from an hour up"};
  }
  return Period{kind, static_cast<std::int32_t>(count)};
}

std::int64_t floor_mod(std::int64_t value, std::int64_t divisor) {
  const std::int64_t rest = value % divisor;
  return rest < 0 ? rest + divisor : rest;
}

Time round_down(Time time, Micros step) {
  return time - Micros{floor_mod(time.time_since_epoch().count(), step.count())};
}

absl::Time to_absl(Time time) { return absl::FromUnixMicros(time.time_since_epoch().count()); }
Time from_absl(absl::Time time) { return Time{Micros{absl::ToUnixMicros(time)}}; }

// Rounding only matters for the odd offsets that some zones once had.
Time boundary_at(absl::Time time) { return round_down(from_absl(time), kBucketWidth); }

absl::CivilDay day_in(absl::CivilMonth month, int day) {
  const absl::CivilDay last = absl::CivilDay{month + 1} - 1;
  return std::min(absl::CivilDay{month} + (day - 1), last);
}

// All that an anchor decides about a period's windows, so that owners can share them.
struct Phase {
  std::int32_t offset = 0;  // Days or months from January 1970 to the start of a window.
  std::int32_t day = 1;     // Of the month.
  bool operator==(const Phase&) const = default;
};

Phase phase_of(const std::optional<absl::CivilDay>& anchor, Period period) {
  const auto within_period = [period](std::int64_t offset) {
    return static_cast<std::int32_t>(floor_mod(offset, period.count));
  };
  if (period.kind == Kind::months && anchor) {
    return {period.count == 1 ? 0 : within_period(absl::CivilMonth{*anchor} - kFirstMonth),
            anchor->day()};
  }
  if (period.kind == Kind::days && period.count > 1) {
    return {within_period(anchor ? *anchor - kFirstDay : kFirstMonday - kFirstDay)};
  }
  return {};
}

// These windows follow the local clock. When it goes back, a window is stretched rather than cut
// in two, unless a whole period fits in the repeated time.
Window part_of_day(const Calendar& calendar, std::int64_t length, Time time) {
  const absl::CivilDay day = calendar.day_of(time);
  Window window{calendar.start_of(day), calendar.start_of(day + 1)};
  const auto cut_at = [&](absl::Time instant) {
    const Time boundary = boundary_at(instant);
    if (boundary <= time) window.start = std::max(window.start, boundary);
    if (boundary > time) window.end = std::min(window.end, boundary);
  };
  for (std::int64_t offset = 0; offset < kDay; offset += length) {
    const auto reading = calendar.zone.At(absl::CivilSecond{day} + offset);
    cut_at(reading.kind == absl::TimeZone::TimeInfo::SKIPPED ? reading.trans : reading.pre);
    if (reading.post - reading.pre >= absl::Seconds(length)) cut_at(reading.post);
  }
  return window;
}

Window run_of_days(const Calendar& calendar, std::int64_t count, Phase phase, Time time) {
  const absl::CivilDay day = calendar.day_of(time);
  const absl::CivilDay first = day - floor_mod(day - kFirstDay - phase.offset, count);
  return {calendar.start_of(first), calendar.start_of(first + count)};
}

Window run_of_months(const Calendar& calendar, std::int64_t count, Phase phase, Time time) {
  const absl::CivilDay day = calendar.day_of(time);
  absl::CivilMonth first{day};
  first -= floor_mod(first - kFirstMonth - phase.offset, count);
  if (day < day_in(first, phase.day)) first -= count;
  return {calendar.start_of(day_in(first, phase.day)),
          calendar.start_of(day_in(first + count, phase.day))};
}

Window local_window(const Calendar& calendar, Period period, Phase phase, Time time) {
  if (period.kind == Kind::seconds) return part_of_day(calendar, period.count, time);
  if (period.kind == Kind::days) return run_of_days(calendar, period.count, phase, time);
  return run_of_months(calendar, period.count, phase, time);
}

// Everything but the time that a local window depends on.
struct Series {
  std::uint64_t zone = 0;  // A TimeZone is one pointer to rules that are never freed.
  Period period;
  Phase phase;
  bool operator==(const Series&) const = default;
};

struct RecentWindow {
  Series series;
  Window window;
};

RecentWindow& slot_for(const Series& series) {
  constexpr int kSlotBits = 9;
  constexpr std::uint64_t kMixer = 0x9e3779b97f4a7c15;
  thread_local std::array<RecentWindow, std::size_t{1} << kSlotBits> slots;
  const auto period = (static_cast<std::uint64_t>(series.period.count) << 2) |
                      static_cast<std::uint64_t>(series.period.kind);
  const auto phase = std::bit_cast<std::uint64_t>(series.phase);
  return slots[((((series.zone + period) * kMixer) ^ phase) * kMixer) >> (64 - kSlotBits)];
}

}  // namespace

Result<Period> Period::parse(std::string_view text) {
  if (text == "total") return Period{};
  std::uint32_t count = 0;
  const auto [digits_end, failure] = std::from_chars(text.begin(), text.end(), count);
  if (failure == std::errc::result_out_of_range) {
    return Error{Cause::invalid_request, "is too long"};
  }
  const std::string_view suffix{digits_end, text.end()};
  for (const TimeUnit& unit : kTimeUnits) {
    if (text == unit.name) return unit.period;
    if (failure == std::errc{} && suffix == unit.suffix) {
      return canonical_period(unit.period.kind, std::int64_t{count} * unit.period.count);
    }
  }
  return Error{Cause::invalid_request,
               "must be second, minute, hour, day, week, month, total or a whole number with s, "
               "m, h, d, w or mo, such as 5h"};
}

std::string Period::text() const {
  for (const TimeUnit& unit : kTimeUnits) {
    if (*this == unit.period) return std::string{unit.name};
    if (kind == unit.period.kind && count % unit.period.count == 0) {
      return fmt::format("{}{}", count / unit.period.count, unit.suffix);
    }
  }
  return "total";
}

Micros Period::length() const {
  if (kind == Kind::seconds) return seconds{count};
  return seconds{count * (kind == Kind::months ? 30 * kDay : kDay)};
}

Window Calendar::window(Period period, Time time) const {
  if (period.kind == Kind::total) return {kEpoch, kNever};
  if (period.kind == Kind::seconds && (period.count < kHour || kDay % period.count != 0)) {
    const Time start = round_down(time, period.length());
    return {start, start + period.length()};
  }
  const Series series{std::bit_cast<std::uintptr_t>(zone), period, phase_of(anchor, period)};
  RecentWindow& recent = slot_for(series);
  if (recent.series != series || time < recent.window.start || time >= recent.window.end) {
    recent = {series, local_window(*this, period, series.phase, time)};
  }
  return recent.window;
}

absl::CivilDay Calendar::day_of(Time time) const {
  const absl::CivilDay day = absl::ToCivilDay(to_absl(time), zone);
  // A clock that goes back across midnight does not bring yesterday back.
  return time < start_of(day + 1) ? day : day + 1;
}

Time Calendar::start_of(absl::CivilDay day) const {
  return boundary_at(absl::FromCivil(day, zone));
}

Time Calendar::add(Time time, Period period) const {
  if (period.kind == Kind::total) return kNever;
  if (period.kind == Kind::seconds) return std::min(time + period.length(), kNever);
  const auto local = zone.At(to_absl(time));
  const absl::CivilDay day{local.cs};
  const absl::CivilDay target = period.kind == Kind::days
                                    ? day + period.count
                                    : day_in(absl::CivilMonth{day} + period.count, day.day());
  const absl::Time later = absl::FromCivil(local.cs + (target - day) * kDay, zone);
  return std::min(from_absl(later + local.subsecond), kNever);
}

Result<absl::TimeZone> parse_zone(std::string_view name) {
  // The loader would also take a path to any file, or this machine's own zone.
  const bool is_name =
      !name.empty() && name.size() <= 64 && absl::ascii_isupper(name.front()) &&
      std::ranges::all_of(name, [](char c) {
        return absl::ascii_isalnum(c) || std::string_view{"/_+-"}.find(c) != std::string_view::npos;
      });
  absl::TimeZone zone;
  if (is_name && absl::LoadTimeZone(std::string{name}, &zone)) return zone;
  return Error{Cause::invalid_request, "must be an IANA time zone, such as Asia/Tokyo or UTC"};
}

}  // namespace weir
