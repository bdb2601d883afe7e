#include "ledger/refusals.h"

#include "ledger/ledger_fixture.h"

namespace weir::test {
namespace {

using RefusalsTest = LedgerFixture;

TEST_F(RefusalsTest, AreCountedByKeyMinuteModelAndCause) {
  Refusals refusals{*store};
  refusals.count(1, kNoon, "m", "spent");
  ASSERT_TRUE(loop.run(refusals.flush()));
  refusals.count(1, kNoon + 59s, "m", "spent");
  refusals.count(1, kNoon + 60s, "m", "spent");
  refusals.count(1, kNoon + 2min, "m", "rate");
  refusals.count(kNobody, kNoon, "m", "spent");

  const auto counts = loop.run(refusals.list(1, kNoon, kNoon + 2min, 10)).value();
  ASSERT_EQ(counts.size(), 2);
  EXPECT_EQ(counts[0].count, 1);
  EXPECT_EQ(counts[1].count, 2);
  EXPECT_EQ(counts[1].minute, kNoon);
  EXPECT_EQ(loop.run(refusals.list({}, kEpoch, kNever, 10)).value().size(), 4);
  EXPECT_EQ(loop.run(refusals.total(1, kNoon, "spent")).value(), 3);
  EXPECT_EQ(loop.run(refusals.total(2, kNoon, "spent")).value(), 0);
}

TEST_F(RefusalsTest, AFloodOfModelNamesTakesFewRowsAndLosesNoCount) {
  Refusals refusals{*store};
  for (int i = 0; i < 1000; ++i) {
    refusals.count(1, kNoon, std::to_string(i), "unknown");
    if (i % 10 == 0) {
      ASSERT_TRUE(loop.run(refusals.flush()));
    }
  }
  refusals.count(2, kNoon, "m", "spent");

  EXPECT_EQ(loop.run(refusals.total(1, kNoon, "unknown")).value(), 1000);
  EXPECT_EQ(integer("SELECT count(*) FROM refusals WHERE key_id = 1"), 33);
  EXPECT_EQ(loop.run(refusals.list(2, kEpoch, kNever, 1)).value().at(0).model, "m");
}

}  // namespace
}  // namespace weir::test
