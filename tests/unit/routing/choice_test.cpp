#include <gtest/gtest.h>

#include "routing/simulation.h"

namespace weir::sim {
namespace {

const Reply kFailure{1ms, 1ms, {Answer::Kind::failed}};

double share_of(const Simulation& sim, std::size_t outlet) {
  return static_cast<double>(std::ranges::count(sim.ended, outlet, &Ended::outlet)) /
         static_cast<double>(sim.ended.size());
}

TEST(Choice, FollowsWeightWithinTheLowestOrder) {
  Simulation sim{
      {{.id = "a", .weight = 3}, {.id = "b"}, {.id = "c", .order = 1}, {.id = "d", .weight = 0}}};
  for (std::uint64_t session = 0; session < 4000; ++session) sim.send({.session = session});
  sim.run();
  EXPECT_NEAR(share_of(sim, 0), 0.75, 0.03);
  EXPECT_EQ(share_of(sim, 2) + share_of(sim, 3), 0);
}

TEST(Choice, KeepsASessionOnOneDeploymentWhileItHasRoom) {
  const std::array limits{slots(10)};
  Simulation sim{{{.id = "a", .limits = limits}, {.id = "b", .limits = limits}}};
  for (int i = 0; i < 10; ++i) sim.send({.session = 7});
  sim.run();
  EXPECT_EQ(share_of(sim, sim.ended[0].outlet), 1);
  for (int i = 0; i < 20; ++i) sim.send({.session = 7});
  EXPECT_EQ(sim.attempts, 30);
  sim.run();
}

TEST(Choice, LeastBusyEvensOutCallsInFlight) {
  Simulation sim{{{.id = "a"}, {.id = "b"}}, {.router = {.strategy = Strategy::fewest_calls}}};
  for (int i = 0; i < 100; ++i) sim.send({});
  sim.run();
  EXPECT_EQ(share_of(sim, 0), 0.5);
}

TEST(Failover, NoCallerNoticesADeadDeploymentAndItComesBack) {
  Simulation sim{{{.id = "a"}, {.id = "b"}}};
  int probes = 0;
  sim.provider = [&](const Call&, std::size_t outlet) {
    if (outlet == 1 || sim.now() > 31s) return Reply{100ms, 100ms};
    probes += sim.now() > 1s ? 1 : 0;
    return kFailure;
  };
  for (int i = 0; i < 500; ++i) sim.send({});
  sim.offer({}, 100, 0s, 60s);
  sim.run();
  EXPECT_EQ(served_share(sim.ended), 1);
  EXPECT_EQ(probes, 6);
  EXPECT_GT(share_of(sim, 0), 0.15);
}

TEST(Failover, DeadDeploymentsAreNotHammered) {
  for (const Micros cooldown : {5s, 0s}) {
    Simulation sim{{{.id = "a"}, {.id = "b"}}, {.router = {.cooldown = cooldown}}};
    sim.provider = [](const Call&, std::size_t) { return kFailure; };
    sim.offer({}, 100, 0s, 10s);
    sim.run();
    EXPECT_LT(sim.attempts, (cooldown == 0s ? 1.2 : 0.1) * static_cast<double>(sim.ended.size()));
  }
}

TEST(Failover, RetriesHideAnOnlyDeploymentsOccasionalFailures) {
  Simulation sim{{{.id = "a"}}};
  sim.provider = [&](const Call&, std::size_t) {
    return sim.about(1000ms) < 600ms ? kFailure : Reply{1ms, 1ms};
  };
  sim.offer({}, 100, 0s, 30s);
  sim.run();
  EXPECT_GT(served_share(sim.ended), 0.995);
}

TEST(Backoff, DoublesWithJitterAndObeysTheProvider) {
  EXPECT_EQ(backoff(0, 0s, 0), 125ms);
  EXPECT_EQ(backoff(0, 0s, 124'999), 249'999us);
  EXPECT_EQ(backoff(2, 0s, 0), 500ms);
  EXPECT_EQ(backoff(1000, 0s, 0), 4s);
  EXPECT_EQ(backoff(0, 3s, 1000), 3001ms);
}

}  // namespace
}  // namespace weir::sim
