#include <gtest/gtest.h>

#include "routing/simulation.h"

namespace weir::sim {
namespace {

using enum Priority;

class Overload : public testing::TestWithParam<double> {};

TEST_P(Overload, CriticalCallsDoNotNoticeAndCapacityIsUsed) {
  constexpr double kCapacity = 320;  // 64 slots, 200 ms a call.
  const std::array limits{slots(64)};
  Simulation sim{{{.id = "a", .limits = limits}}};
  sim.offer({critical, 1}, 0.3 * kCapacity, 0s, 20s);
  sim.offer({normal, 2}, (GetParam() - 0.3) / 2 * kCapacity, 5s, 15s);
  sim.offer({low, 3}, (GetParam() - 0.3) / 2 * kCapacity, 5s, 15s);
  sim.offer({low, 3}, 0.2 * kCapacity, 15s, 20s);
  sim.run();

  const auto calls = [&](Priority priority, Micros from, Micros to) {
    return sim.ended_if([=](const Ended& each) {
      return each.call.priority == priority && each.began >= from && each.began < to;
    });
  };
  EXPECT_EQ(served_share(calls(critical, 0s, 20s)), 1);
  const Micros unloaded = p99(calls(critical, 0s, 5s));
  EXPECT_LT(p99(calls(critical, 5s, 15s)), unloaded * 1.2);
  EXPECT_LT(served_share(calls(low, 6s, 14s)), 0.01);
  EXPECT_GT(served_share(calls(normal, 6s, 14s)), 0.1);
  const auto under_load = sim.ended_if([](const Ended& each) {
    return each.began + each.took > 6s && each.began + each.took < 15s;
  });
  EXPECT_GT(served_tokens(under_load), 0.95 * kCapacity * 200 * 9);
  EXPECT_EQ(served_share(calls(low, 17s, 20s)), 1);
  EXPECT_LT(p99(calls(low, 17s, 20s)), unloaded * 1.2);
  const auto shed = calls(low, 8s, 14s);
  EXPECT_EQ(p99(shed), 0s) << "a call that cannot make its deadline is refused at once";
}

INSTANTIATE_TEST_SUITE_P(TimesCapacity, Overload, testing::Values(3, 10));

TEST(Saturation, BackloggedTenantsShareTokensByWeight) {
  const std::array limits{slots(32)};
  Simulation sim{{{.id = "a", .limits = limits}}};
  sim.provider = [&](const Call& call, std::size_t) {
    const Micros time = sim.about(call.size.in(Unit::tokens) * 200us);
    return Reply{time, time};
  };
  sim.offer({normal, 0, {7900, 100}}, 100, 0s, 40s);
  for (OwnerId tenant = 1; tenant < 10; ++tenant) {
    sim.offer({normal, tenant, {100, 100}, tenant == 9 ? 2.0 : 1.0}, 200, 0s, 40s);
  }
  sim.run();
  const auto tokens_of = [&](std::optional<OwnerId> tenant) {
    return served_tokens(sim.ended_if([&](const Ended& each) {
      const Micros end = each.began + each.took;
      return end > 5s && end < 40s && each.call.tenant == tenant.value_or(each.call.tenant);
    }));
  };
  for (OwnerId tenant = 0; tenant < 10; ++tenant) {
    EXPECT_NEAR(tokens_of(tenant) / tokens_of({}) * 11 / (tenant == 9 ? 2 : 1), 1, 0.1) << tenant;
  }
}

TEST(Saturation, ABurstWaitsItsTurnAndNoSlotIdles) {
  const std::array limits{slots(2)};
  Simulation sim{{{.id = "a", .limits = limits}}};
  sim.provider = [](const Call&, std::size_t) { return Reply{200ms, 200ms}; };
  for (int i = 0; i < 100; ++i) sim.send({low});
  sim.run();
  EXPECT_EQ(served_share(sim.ended), 1);
  EXPECT_EQ(sim.ended.back().took, 10s);
}

TEST(Saturation, AWaiterIsRefusedAtItsDeadline) {
  const std::array limits{slots(1)};
  Simulation sim{{{.id = "a", .limits = limits}}, {.queue = {.timeout = 3100ms}}};
  sim.provider = [](const Call&, std::size_t) { return Reply{10s, 10s}; };
  sim.send({});
  sim.send({});
  sim.run();
  EXPECT_FALSE(sim.ended[0].served);
  EXPECT_EQ(sim.ended[0].took, 3100ms);
}

TEST(Saturation, ARateQueuesCallsUntilItHasRoom) {
  const std::array limits{Limit::make(Unit::requests, kMinute, 60)};
  Simulation sim{{{.id = "a", .limits = limits}}};
  sim.provider = [](const Call&, std::size_t) { return Reply{}; };
  for (int i = 0; i < 63; ++i) sim.send({});
  sim.run();
  EXPECT_EQ(served_share(sim.ended), 1);
  EXPECT_EQ(sim.ended[59].took, 0s);
  EXPECT_EQ(sim.ended[60].took, 1s);
  EXPECT_EQ(sim.ended[62].took, 3s);
}

TEST(Saturation, AFullBucketCountsTowardsTheExpectedWait) {
  const std::array limits{Limit::make(Unit::requests, kMinute, 120), slots(3)};
  Simulation sim{{{.id = "a", .limits = limits}}};
  sim.send({});
  for (int i = 0; i < 120; ++i) sim.at(1s, [&] { sim.send({}); });
  sim.run();
  EXPECT_EQ(served_share(sim.ended), 1);
}

TEST(Saturation, ACallThatARateCannotTakeInTimeIsRefusedAtOnce) {
  const std::array limits{Limit::make(Unit::tokens, kMinute, 200)};
  Simulation sim{{{.id = "a", .limits = limits}}};
  sim.send({});
  sim.at(1s, [&] { sim.send({}); });
  sim.run();
  EXPECT_TRUE(sim.ended[0].served);
  EXPECT_FALSE(sim.ended[1].served);
  EXPECT_EQ(sim.ended[1].took, 0s);
}

TEST(Saturation, ABudgetCountsTheLedgerAndOutlastsAReload) {
  const std::array limits{Limit::make(Unit::usd, {Period::Kind::days, 1}, 100)};
  const std::vector<Router::Deployment> deployments{{.id = "a", .limits = limits, .spent = 40}};
  Simulation sim{deployments};
  const auto call = [&] { sim.send({.size = {1, 1, 30}}); };
  sim.at(0s, call);
  sim.at(1s, [&] { sim.router.configure({}, deployments, {}, sim.moment()); });
  for (const Micros time : {Micros{2s}, Micros{3s}, Micros{24h}}) sim.at(time, call);
  sim.run();
  std::vector<bool> served;
  for (const Ended& each : sim.ended) served.push_back(each.served);
  EXPECT_EQ(served, (std::vector{true, true, false, true}));
}

TEST(Saturation, ModelsOfOneDeploymentShareItsSlotsByPriority) {
  const std::array limits{slots(1)};
  const std::array<std::string_view, 1> ids{"a"};
  Simulation sim{{{.id = "a", .limits = limits}}};
  const auto other = sim.router.lane("other", ids);
  Ticket urgent;
  urgent.priority = critical;
  urgent.lane = other.get();
  sim.send({});
  sim.send({});
  EXPECT_EQ(sim.router.enter(urgent, sim.moment()), Ticket::State::waiting);
  sim.at(1s, [&] {
    EXPECT_EQ(sim.router.poll(urgent, sim.moment()).state, Ticket::State::granted);
    EXPECT_EQ(sim.attempts, 1);
    sim.router.leave(urgent, {}, sim.moment());
  });
  sim.run();
  EXPECT_EQ(served_share(sim.ended), 1);
}

}  // namespace
}  // namespace weir::sim
