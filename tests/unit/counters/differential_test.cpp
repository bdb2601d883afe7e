// The same random operations on both stores must leave the same answers, to the unit and the
// microsecond.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include "counters/memory_counters.h"
#include "support/test_clock.h"
#include "support/test_limits.h"
#include "support/test_loop.h"
#include "support/test_redis.h"

namespace weir::test {
namespace {

std::string answers_in(const Claims& claims, bool with_fit) {
  std::string text;
  for (const Claim& claim : claims) {
    const Reading& reading = claim.reading;
    text +=
        fmt::format("known {} level {} held {} earlier {} empty {} taken {} active {} fits {}\n",
                    reading.known, reading.level, reading.held, reading.held_earlier,
                    reading.empty_at.time_since_epoch().count(), claim.taken, claim.is_active,
                    with_fit ? claim.fits_at.time_since_epoch().count() : 0);
  }
  return text;
}

class Differential : public testing::TestWithParam<int> {
 protected:
  // One call's claims, once for each store.
  struct Twins {
    Claims in_memory;
    Claims in_redis;
  };

  Limit any_limit() {
    constexpr std::array kPeriods{"second", "7s", "minute", "hour", "day"};
    constexpr std::array<std::int64_t, 5> kSizes{3, 1000, 999'983, 123'456'789'012'347, 1LL << 50};
    if (dice.one_in(5)) {
      Limit slots = limit_of(dice.between(1, 3), Unit::concurrent, "total");
      slots.counts_sessions = dice.one_in(2);
      return slots;
    }
    return limit_of(dice.pick(kSizes), Unit::tokens, dice.pick(kPeriods),
                    static_cast<Algorithm>(dice.between(0, 3)));
  }

  Twins any_call() {
    Claims claims;
    for (OwnerId owner = 0; owner < std::ssize(limits); ++owner) {
      if (!dice.one_in(4)) continue;
      const Limit& limit = limits[owner];
      Claim& claim = claims.emplace_back();
      claim.cell = cell_for(limit, owner, {}, now);
      claim.cell.edition = edition;
      claim.capacity = limit.limit;
      claim.amount = limit.unit == Unit::concurrent ? 1 : dice.between(0, limit.limit / 3);
      claim.binding = !dice.one_in(3) || claim.cell.from_ledger;
      claim.needs_headroom = dice.one_in(30);
      if (limit.counts_sessions) claim.session = dice.between(1, 5);
      if (limit.unit == Unit::concurrent) continue;
      claim.spent_at_once = !claim.cell.from_ledger && dice.one_in(4);
      if (dice.one_in(10)) claim.queue_max = limit.limit / 2;
      if (dice.one_in(10)) claim.reserved = limit.limit / 4;
    }
    return {claims, claims};
  }

  void hold() {
    Twins call = any_call();
    const bool held = memory.hold_now(call.in_memory, now);
    ASSERT_EQ(loop.run(redis->hold(call.in_redis, now)), held);
    ASSERT_EQ(answers_in(call.in_redis, true), answers_in(call.in_memory, true));
    if (held) running.push_back(call);
    holds += held ? 1 : 0;
    for (std::size_t i = 0; i < call.in_memory.size(); ++i) {
      if (!call.in_memory[i].reading.known) learn(call.in_memory[i], call.in_redis[i]);
    }
    ASSERT_EQ(answers_in(call.in_redis, false), answers_in(call.in_memory, false));
  }

  void learn(Claim& in_memory, Claim& in_redis) {
    Cell cell = in_memory.cell;
    cell.from_ledger = false;
    CellState rebuilt;
    rebuilt.advance(cell, now);
    rebuilt.charge(cell, dice.between(0, in_memory.capacity / 2), now, now);
    memory.set_level(in_memory, rebuilt, 0, now);
    redis->set_level(in_redis, rebuilt, 0, now);
  }

  void settle() {
    Twins call = any_call();  // Use that is reported with no hold.
    if (!running.empty() && !dice.one_in(5)) {
      std::swap(dice.pick(running), running.back());
      call = running.back();
      running.pop_back();
    }
    for (std::size_t i = 0; i < call.in_memory.size(); ++i) {
      Claim& claim = call.in_memory[i];
      claim.charge = dice.between(0, claim.amount * 3 / 2) * (dice.one_in(15) ? -1 : 1);
      if (limits[claim.cell.id.owner].unit == Unit::concurrent && claim.session == kNobody) {
        claim.charge = 0;
      }
      call.in_redis[i].charge = claim.charge;
    }
    const Time ended = now - (dice.one_in(5) ? dice.up_to(2min) : 0us);
    memory.settle(call.in_memory, ended, now);
    redis->settle(call.in_redis, ended, now);
    ASSERT_EQ(answers_in(call.in_redis, false), answers_in(call.in_memory, false));
  }

  void disturb() {
    now += dice.up_to(dice.one_in(40) ? 2h : dice.one_in(5) ? 20s : 300ms);
    if (dice.one_in(20)) now -= dice.up_to(dice.one_in(4) ? 5s : 200ms);
    if (dice.one_in(300)) ++edition;
    if (!dice.one_in(300)) return;
    memory.forget_quotas();
    redis->forget_quotas();
  }

  Dice dice{static_cast<std::uint64_t>(GetParam())};
  TestLoop loop;
  MemoryCounters memory;
  std::unique_ptr<SharedCounters> redis = TestRedis::shared().node(TestRedis::new_name());
  std::vector<Limit> limits;  // By owner.
  std::vector<Twins> running;
  Time now = kNoon;
  std::uint64_t edition = 0;
  int holds = 0;
};

TEST_P(Differential, RedisAnswersAsMemoryDoes) {
  while (limits.size() < 10) limits.push_back(any_limit());
  for (int step = 0; step < 2000; ++step) {
    SCOPED_TRACE(step);
    disturb();
    ASSERT_NO_FATAL_FAILURE(dice.one_in(2) ? hold() : settle());
  }
  EXPECT_GT(holds, 100);
}

INSTANTIATE_TEST_SUITE_P(Seeds, Differential, testing::Range(0, 12));

}  // namespace
}  // namespace weir::test
