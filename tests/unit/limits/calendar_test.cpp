#include "limits/calendar.h"

#include <gtest/gtest.h>

#include <array>
#include <random>

namespace weir {
namespace {

using std::chrono::hours;

Time at(std::string_view text) { return parse_time(text).value_or(kNever); }
Period per(std::string_view text) { return Period::parse(text).value(); }
Calendar in(std::string_view zone) { return {.zone = parse_zone(zone).value()}; }
Window between(std::string_view start, std::string_view end) { return {at(start), at(end)}; }
Micros length_of(Window window) { return window.end - window.start; }

TEST(Period, HasOneFormForEachLength) {
  for (const auto& [text, canonical] : {std::pair{"24h", "day"},
                                        {"1d", "day"},
                                        {"60s", "minute"},
                                        {"7d", "week"},
                                        {"1w", "week"},
                                        {"48h", "2d"},
                                        {"14d", "2w"},
                                        {"30d", "30d"},
                                        {"1mo", "month"},
                                        {"2mo", "2mo"},
                                        {"300m", "5h"},
                                        {"90m", "90m"},
                                        {"10s", "10s"},
                                        {"total", "total"}}) {
    EXPECT_EQ(per(text).text(), canonical);
    EXPECT_EQ(per(text), per(canonical));
  }
}

TEST(Period, RefusesWhatItCannotReadExactly) {
  for (const char* text : {"", "60", "h", "0s", "-1d", "+1d", "1.5h", "1h30m", "1hr", "daily", "1M",
                           "61m", "1d ", "99999999999d", "4000000000w", "1201mo"}) {
    EXPECT_FALSE(Period::parse(text)) << text;
  }
}

TEST(Calendar, DaysRunFromLocalMidnight) {
  const Calendar tokyo = in("Asia/Tokyo");
  const Time midnight = at("2027-01-31T15:00:00Z");
  EXPECT_EQ(tokyo.window(per("month"), midnight - Micros{1}).end, midnight);
  EXPECT_EQ(tokyo.window(per("month"), midnight).start, midnight);
  EXPECT_EQ(in("Asia/Kathmandu").window(per("day"), midnight),
            between("2027-01-30T18:15:00Z", "2027-01-31T18:15:00Z"));
  EXPECT_EQ(in("Asia/Kolkata").window(per("hour"), midnight),
            between("2027-01-31T14:30:00Z", "2027-01-31T15:30:00Z"));
}

TEST(Calendar, DaysStretchAndShrinkWithTheClock) {
  const Calendar berlin = in("Europe/Berlin");
  EXPECT_EQ(length_of(berlin.window(per("day"), at("2027-03-28T12:00:00Z"))), hours{23});
  EXPECT_EQ(length_of(berlin.window(per("day"), at("2027-10-31T12:00:00Z"))), hours{25});
  EXPECT_EQ(berlin.window(per("6h"), at("2027-10-31T01:30:00Z")),
            between("2027-10-31T00:00:00+02:00", "2027-10-31T06:00:00+01:00"));
  EXPECT_EQ(length_of(berlin.window(per("2h"), at("2027-10-31T00:30:00Z"))), hours{3});
  for (int hour = 0; hour < 25; ++hour) {
    EXPECT_EQ(length_of(berlin.window(per("hour"), at("2027-10-30T22:10:00Z") + hours{hour})),
              hours{1});
  }
}

TEST(Calendar, MidnightMayBeSkippedOrRepeated) {
  EXPECT_EQ(in("America/Sao_Paulo").window(per("day"), at("2018-11-04T12:00:00Z")),
            between("2018-11-04T01:00:00-02:00", "2018-11-05T00:00:00-02:00"));
  EXPECT_EQ(in("America/Havana").window(per("day"), at("2023-11-05T05:30:00Z")),
            between("2023-11-05T00:00:00-04:00", "2023-11-06T00:00:00-05:00"));
}

TEST(Calendar, LongerPeriodsAreAsLongAsTheySay) {
  const Calendar utc;
  const Time now = at("2027-01-13T16:22:52Z");
  EXPECT_EQ(utc.window(per("1w"), now), between("2027-01-11", "2027-01-18"));
  EXPECT_EQ(utc.window(per("2mo"), now), between("2027-01-01", "2027-03-01"));
  EXPECT_EQ(length_of(utc.window(per("48h"), now)), hours{48});
  EXPECT_EQ(utc.window(per("total"), now), (Window{kEpoch, kNever}));
  for (int hour = 0; hour < 48; ++hour) {
    const Time time = at("2027-03-27") + hours{hour};
    EXPECT_EQ(length_of(in("Europe/Berlin").window(per("5h"), time)), hours{5});
  }
}

TEST(Calendar, CyclesCountFromTheAnchorInBothDirections) {
  const Calendar cycle{.anchor = absl::CivilDay{2027, 1, 31}};
  EXPECT_EQ(cycle.window(per("month"), at("2027-02-27")), between("2027-01-31", "2027-02-28"));
  EXPECT_EQ(cycle.window(per("month"), at("2027-03-30")), between("2027-02-28", "2027-03-31"));
  EXPECT_EQ(cycle.window(per("month"), at("2028-02-29")), between("2028-02-29", "2028-03-31"));
  EXPECT_EQ(cycle.window(per("month"), at("2026-12-01")), between("2026-11-30", "2026-12-31"));
  EXPECT_EQ(cycle.window(per("2mo"), at("2027-01-30")), between("2026-11-30", "2027-01-31"));
  EXPECT_EQ(cycle.window(per("week"), at("2027-01-30")), between("2027-01-24", "2027-01-31"));
  const Calendar other{.anchor = absl::CivilDay{2027, 1, 29}};
  EXPECT_EQ(other.window(per("month"), at("2027-03-01")), between("2027-02-28", "2027-03-29"));
}

TEST(Calendar, AddKeepsTheLocalTimeOfDay) {
  const Calendar berlin = in("Europe/Berlin");
  EXPECT_EQ(berlin.add(at("2027-03-27T09:00:00.5+01:00"), per("day")),
            at("2027-03-28T09:00:00.5+02:00"));
  EXPECT_EQ(berlin.add(at("2027-01-31T09:00:00+01:00"), per("month")),
            at("2027-02-28T09:00:00+01:00"));
  EXPECT_EQ(berlin.add(at("2027-01-31"), per("90m")), at("2027-01-31T01:30:00Z"));
  EXPECT_EQ(berlin.add(at("2027-01-31"), per("total")), kNever);
  EXPECT_EQ(berlin.add(kNever, per("month")), kNever);
}

// Visits windows out of order, so that none is answered from memory of the one before.
void expect_tiling(const Calendar& calendar, Period period, Time time) {
  const auto fresh = [&](Time moment) {
    EXPECT_LT(calendar.window(period, at("2100-01-01")).start, kNever);
    return calendar.window(period, moment);
  };
  const Window window = fresh(time);
  SCOPED_TRACE(calendar.zone.name() + " " + period.text() + " " + format_time(time));
  EXPECT_TRUE(window.start <= time && time < window.end);
  EXPECT_EQ(fresh(window.start), window);
  EXPECT_EQ(fresh(window.end - Micros{1}), window);
  EXPECT_EQ(fresh(window.end).start, window.end);
  EXPECT_EQ(fresh(window.start - Micros{1}).end, window.start);
  EXPECT_EQ(window.start.time_since_epoch() % kBucketWidth, Micros{0});
}

TEST(Calendar, WindowsTileTimeOnBucketBoundariesAroundEveryClockChange) {
  constexpr std::array kPeriods{"1h", "90m", "2h", "5h",  "12h", "36h",
                                "1d", "2d",  "1w", "1mo", "3mo"};
  std::mt19937 random{7};
  for (const char* zone :
       {"Europe/Berlin", "America/Havana", "America/Sao_Paulo", "America/St_Johns",
        "Australia/Lord_Howe", "Pacific/Chatham", "Pacific/Apia", "Antarctica/Troll"}) {
    Calendar calendar = in(zone);
    absl::Time change = absl::FromUnixSeconds(1'200'000'000);
    absl::TimeZone::CivilTransition transition;
    for (int i = 0; i < 40 && calendar.zone.NextTransition(change, &transition); ++i) {
      change = calendar.zone.At(transition.to).trans;
      calendar.anchor = absl::CivilDay{2020, 1, 1} + std::uniform_int_distribution{0, 365}(random);
      for (const char* period : kPeriods) {
        const auto seconds =
            absl::ToUnixSeconds(change) + std::uniform_int_distribution{-7200, 7200}(random);
        expect_tiling(calendar, per(period), Time{std::chrono::seconds{seconds}});
      }
    }
  }
}

TEST(Zone, IsOnlyEverAName) {
  EXPECT_TRUE(parse_zone("UTC"));
  EXPECT_TRUE(parse_zone("Etc/GMT+5"));
  for (const char* name : {"", "Asia", "Mars/Olympus", "localtime", "/UTC", "Asia/../UTC"}) {
    EXPECT_FALSE(parse_zone(name)) << name;
  }
}

}  // namespace
}  // namespace weir
