#include <gtest/gtest.h>

#include <queue>

#include "routing/simulation.h"

namespace weir::sim {
namespace {

// A provider with a limit that the config does not name.
struct SecretLimit {
  std::string name;
  bool is_window = false;
  std::size_t unit = 0;  // Of kReportedUnits.
  Micros period;
  bool sends_headers = true;
};
void PrintTo(const SecretLimit& limit, std::ostream* out) { *out << limit.name; }

class Learning : public testing::TestWithParam<SecretLimit> {};

TEST_P(Learning, StaysJustUnderTheLimit) {
  const SecretLimit& secret = GetParam();
  constexpr double kCallsPerSecond = 50;
  const double cost = secret.unit == 0 ? 1 : 200;
  const double rate = kCallsPerSecond * cost;
  const double limit = rate * in_seconds(secret.period);
  Simulation sim{{{.id = "a"}}};
  double room = limit;
  Micros last{0};
  int refused = 0;
  sim.provider = [&](const Call&, std::size_t) {
    if (!secret.is_window) room = std::min(limit, room + rate * in_seconds(sim.now() - last));
    if (secret.is_window && sim.now() / secret.period != last / secret.period) room = limit;
    last = sim.now();
    const bool fits = room >= cost;
    room -= fits ? cost : 0;
    const auto until = [&](double level) {
      return secret.is_window ? secret.period - last % secret.period
                              : from_seconds((level - room) / rate);
    };
    const Micros time = fits ? sim.about(200ms) : 5ms;
    Reply reply{time, time, {fits ? Answer::Kind::served : Answer::Kind::throttled}};
    if (secret.sends_headers) {
      reply.answer.report.levels.at(secret.unit) = {std::llround(limit),
                                                    static_cast<std::int64_t>(room), until(limit)};
    }
    if (!fits) {
      ++refused;
      reply.answer.report.retry_after = std::chrono::ceil<std::chrono::seconds>(until(cost));
    }
    return reply;
  };
  sim.offer({}, 3 * kCallsPerSecond, 0s, 180s);
  sim.run();
  EXPECT_LT(refused, sim.attempts / (secret.sends_headers ? 100 : 20));
  EXPECT_GT(sim.attempts - refused, 0.9 * kCallsPerSecond * 180);
}

INSTANTIATE_TEST_SUITE_P(Providers, Learning,
                         testing::Values(SecretLimit{"requests a minute", false, 0, 60s},
                                         SecretLimit{"requests a second", false, 0, 1s},
                                         SecretLimit{"tokens a minute", false, 1, 60s},
                                         SecretLimit{"requests in windows of a second", true, 0,
                                                     1s},
                                         SecretLimit{"tokens in windows of a minute", true, 1, 60s},
                                         SecretLimit{"429s alone", false, 0, 2s, false}));

TEST(LimitReport, ReadsEachProvidersHeaders) {
  const Time now = *parse_time("2027-01-02T10:00:00Z");
  const LimitReport report =
      read_limit_report({{{"x-ratelimit-limit-requests", "500"},
                          {"x-ratelimit-remaining-requests", "0"},
                          {"x-ratelimit-reset-requests", "1m26.4s"},
                          {"x-ratelimit-limit-tokens", "nan"},
                          {"x-ratelimit-remaining-tokens", "-1"},
                          {"x-ratelimit-reset-tokens", "10"},
                          {"x-ratelimit-", "1"},
                          {"anthropic-ratelimit-input-tokens-limit", "9000"},
                          {"anthropic-ratelimit-input-tokens-remaining", "2000"},
                          {"anthropic-ratelimit-input-tokens-reset", "2027-01-02T10:00:07Z"},
                          {"retry-after-ms", "1500"},
                          {"retry-after", "2"}}},
                        now);
  EXPECT_TRUE(report.levels[0].is_given());
  EXPECT_EQ(std::chrono::round<std::chrono::milliseconds>(report.levels[0].until_full), 86'400ms);
  EXPECT_FALSE(report.levels[1].is_given());
  EXPECT_EQ(report.levels[1].until_full, 10s);
  EXPECT_EQ(report.levels[2].remaining, 2000);
  EXPECT_EQ(report.levels[2].until_full, 7s);
  EXPECT_EQ(report.retry_after, 1500ms);
  EXPECT_EQ(
      read_limit_report({{{"retry-after", "Sat, 02 Jan 2027 10:00:09 GMT"}}}, now).retry_after, 9s);
}

// Streams from a server that runs `capacity` calls at once and queues the rest in order.
void serve_streams(Simulation& sim, std::size_t capacity, std::function<Micros()> first_token) {
  std::priority_queue<Micros, std::vector<Micros>, std::greater<>> free_at;
  while (free_at.size() < capacity) free_at.emplace(0s);
  sim.provider = [=, &sim](const Call&, std::size_t) mutable {
    const Micros head = std::max<Micros>(free_at.top() - sim.now(), 0s) + first_token();
    const Micros end = head + sim.about(1s);
    free_at.pop();
    free_at.push(sim.now() + end);
    return Reply{head, end, {Answer::Kind::first_token}};
  };
}

TEST(AdaptiveConcurrency, MovesTheQueueFromTheServerToWeir) {
  Simulation sim{{{.id = "a", .adapts_concurrency = true}}};
  serve_streams(sim, 40, [&] { return sim.about(50ms); });
  sim.offer({Priority::critical}, 12, 0s, 120s);
  sim.offer({Priority::normal}, 100, 0s, 120s);
  sim.run();
  const auto settled = [](const Ended& each) { return each.began > 30s && each.began < 110s; };
  EXPECT_LT(p99(sim.ended_if([&](const Ended& each) {
              return settled(each) && each.call.priority == Priority::critical;
            })),
            2s);
  EXPECT_GT(served_tokens(sim.ended_if(settled)), 0.95 * 200 * 80 * 40 / 1.05);
}

TEST(AdaptiveConcurrency, LeavesAHealthyServerAloneHoweverSlow) {
  for (const Micros first_token : {1ms, 100ms, 5000ms}) {
    Simulation sim{{{.id = "a", .adapts_concurrency = true}}, {.queue = {.max_waiting = 0}}};
    serve_streams(sim, 5000, [&] { return sim.about(first_token); });
    sim.offer({}, 2, 0s, 30s);
    sim.offer({}, 200, 30s, 60s);
    sim.run();
    EXPECT_EQ(served_share(sim.ended), 1) << first_token.count();
  }
}

TEST(AdaptiveConcurrency, LetsGoOfAServerThatSlowedForAnotherReason) {
  Simulation sim{{{.id = "a", .adapts_concurrency = true}}};
  serve_streams(sim, 5000, [&] { return sim.now() < 20s ? 50ms : 800ms; });
  sim.offer({}, 2, 0s, 20s);
  sim.offer({}, 100, 20s, 60s);
  sim.run();
  const auto later = sim.ended_if([](const Ended& each) { return each.began > 35s; });
  EXPECT_EQ(served_share(later), 1);
  EXPECT_LT(p99(later), 2300ms);
}

TEST(AdaptiveConcurrency, TakesNoPauseForAQueue) {
  Simulation sim{{{.id = "a", .adapts_concurrency = true}}, {.queue = {.max_waiting = 0}}};
  sim.provider = [&](const Call&, std::size_t) {
    const bool is_paused = sim.now() >= 5s && sim.now() < 5400ms;
    const Micros head = (is_paused ? 5400ms - sim.now() : Micros{0}) + 5ms;
    return Reply{head, head + 60s, {Answer::Kind::first_token}};
  };
  sim.offer({}, 200, 0s, 10s);
  sim.run();
  EXPECT_EQ(served_share(sim.ended), 1);
}

TEST(AdaptiveConcurrency, IsOffForHostedProviders) {
  Simulation sim{{{.id = "a"}}, {.queue = {.max_waiting = 0}}};
  serve_streams(sim, 40, [] { return 50ms; });
  sim.offer({}, 100, 0s, 20s);
  sim.run();
  EXPECT_EQ(served_share(sim.ended), 1);
}

}  // namespace
}  // namespace weir::sim
