#include <gtest/gtest.h>

#include "quota/rig.h"

namespace weir::test {
namespace {

using Status = Meter::Status;

class MeterTest : public testing::Test, public Rig {
 protected:
  Standing tokens() { return standings(key).at(0); }
  Standing requests() { return standings(key).at(1); }

  const std::string key =
      make_key({limit_of(1000, Unit::tokens, "day"), limit_of(9, Unit::requests, "minute")});
};

TEST_F(MeterTest, ARepeatWithOtherNumbersIsAConflict) {
  ASSERT_TRUE(reserve(key, "r", 10, 100));
  EXPECT_EQ(reserve(key, "r", 10, 101).error().cause, Cause::conflict);
  ASSERT_TRUE(report(key, "r", 10, 20));
  EXPECT_EQ(report(key, "r", 10, 21).error().cause, Cause::conflict);
  EXPECT_EQ(reserve(key, "r", 10, 100).value().status, Status::charged);
  EXPECT_EQ(tokens().remaining(), 970);
  EXPECT_EQ(requests().used, 1);
}

TEST_F(MeterTest, IdsBelongToTheirKeyAndChargeOnceInABatch) {
  std::vector batch{settlement(key, "r", 10, 20), settlement(key, "r", 10, 20),
                    settlement(make_key({}), "r", 1, 2)};
  ASSERT_TRUE(loop.run(meter->settle(batch)));
  EXPECT_TRUE(batch[1].result->duplicate);
  EXPECT_FALSE(batch[2].result->duplicate);
  EXPECT_EQ(tokens().used, 30);
}

TEST_F(MeterTest, ARepeatRenewsAHoldAndASettleAfterExpiryStillCharges) {
  ASSERT_TRUE(reserve(key, "r", 10, 100, 10min));
  clock.advance(5min);
  EXPECT_TRUE(reserve(key, "r", 10, 100, 10min).value().duplicate);
  clock.advance(10min - 1us);
  meter->expire_holds();
  EXPECT_EQ(tokens().held, 110);
  clock.advance(1us);
  meter->expire_holds();
  EXPECT_EQ(tokens().held, 0);

  EXPECT_EQ(report(key, "r", 10, 20).value().status, Status::charged);
  EXPECT_EQ(tokens().used, 30);
}

TEST_F(MeterTest, TwinReservesHoldOnce) {
  const std::array calls{call(key, 10, 100), call(key, 10, 100)};
  const auto first = loop.start(meter->reserve(reservation(key, "r", 10, 100), *calls[0]));
  const auto second = loop.start(meter->reserve(reservation(key, "r", 10, 100), *calls[1]));
  EXPECT_FALSE(loop.finish(first).value().duplicate);
  EXPECT_TRUE(loop.finish(second).value().duplicate);
  EXPECT_EQ(tokens().held, 110);
}

TEST_F(MeterTest, ASettleThatOvertakesItsReserveLeavesOneChargeAndNoHold) {
  const auto applicant = call(key, 10, 100);
  const auto slow = loop.start(meter->reserve(reservation(key, "r", 10, 100), *applicant));
  ASSERT_TRUE(report(key, "r", 10, 20));
  EXPECT_EQ(loop.finish(slow).value().status, Status::charged);
  EXPECT_EQ(tokens().remaining(), 970);
  EXPECT_EQ(requests().used, 1);
}

TEST_F(MeterTest, ASettleThatFailedIsChargedOnceWhenRepeated) {
  faults.fail_after(0);
  ASSERT_FALSE(report(key, "r", 10, 20));
  faults.mend();
  EXPECT_FALSE(report(key, "r", 10, 20).value().duplicate);
  EXPECT_EQ(tokens().used, 30);
}

TEST_F(MeterTest, IdsOutliveRetentionAndAreForgottenAfter36Days) {
  ASSERT_TRUE(report(key, "r", 10, 20));
  ASSERT_TRUE(loop.run(ledger->roll_up()));
  ASSERT_TRUE(loop.run(ledger->delete_entries_before(kNever)));
  clock.advance(std::chrono::days{36});
  ASSERT_TRUE(loop.run(meter->forget_old_calls(clock.now())));
  EXPECT_TRUE(report(key, "r", 10, 20).value().duplicate);
  EXPECT_EQ(release(key, "r").error().cause, Cause::conflict);

  clock.advance(1us);
  ASSERT_TRUE(loop.run(meter->forget_old_calls(clock.now())));
  EXPECT_EQ(integer("SELECT count(*) FROM metered_calls"), 0);
}

}  // namespace
}  // namespace weir::test
