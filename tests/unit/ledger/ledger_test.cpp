#include "ledger/entry_rows.h"
#include "ledger/ledger_fixture.h"

namespace weir::test {
namespace {

using LedgerTest = LedgerFixture;

auto fields_of(const Entry& entry) {
  std::vector<std::pair<OwnerId, std::int64_t>> grants;
  for (const auto& [grant, amount] : entry.grants) grants.emplace_back(grant, amount);
  return std::tuple{entry.id.text(),
                    entry.duration.count(),
                    entry.owners,
                    entry.customer,
                    entry.plan,
                    entry.session,
                    entry.model,
                    entry.deployment,
                    entry.provider_id,
                    entry.outcome,
                    entry.estimated,
                    entry.requests,
                    entry.usage,
                    entry.price,
                    entry.cost,
                    entry.operator_cost,
                    grants};
}

const Entry kFull{.id = {kNoon + 5us, ~std::uint64_t{0}},
                  .duration = 3s,
                  .owners = {1, 2, 3, 4},
                  .customer = std::string{"a'\0b", 4},
                  .plan = "pro",
                  .session = "s",
                  .model = "m",
                  .deployment = "d",
                  .provider_id = "p",
                  .outcome = Outcome::caller_left,
                  .estimated = true,
                  .requests = 1,
                  .usage = {70, 6, 5, 4, 30, 2, 1},
                  .price = "input=1",
                  .cost = 900,
                  .operator_cost = 8,
                  .grants = {{5, 60}, {6, 40}}};

std::vector<Entry> one_each(OwnerId keys) {
  std::vector<Entry> entries;
  for (OwnerId key = 1; key <= keys; ++key) entries.push_back(entry_of(key, kNoon, key));
  return entries;
}

TEST_F(LedgerTest, AnEntryAndItsRefundAreReadBackWhole) {
  const std::vector entries{kFull, kFull.refund()};
  ASSERT_TRUE(append(entries));
  reopen();
  for (const std::int64_t sequence : {1, 2}) {
    const auto found = find_entry(store->startup_database(), sequence);
    EXPECT_EQ(fields_of(found.value()), fields_of(entries[sequence - 1]));
  }
}

TEST_F(LedgerTest, SumsAreTheSameInMemoryInTheTableAndAfterARestart) {
  const auto expect_sums = [&](std::int64_t times) {
    for (const OwnerId owner : {0, 1, 2, 3, 4}) {
      EXPECT_EQ(totals(owner),
                (Totals{times, 70 * times, 6 * times, 30 * times, 2 * times, 900 * times}));
    }
    EXPECT_EQ(totals(5), Totals{.paid = 60 * times});
    EXPECT_EQ(totals(7), Totals{});
  };
  for (const int times : {1, 2}) {
    ASSERT_TRUE(append({kFull}));
    expect_sums(times);
    reopen();
    expect_sums(times);
    roll_up();
    expect_sums(times);
    reopen();
    expect_sums(times);
  }
  ASSERT_TRUE(append({kFull.refund()}));
  expect_sums(1);
}

TEST_F(LedgerTest, UseBelongsToTheBucketOfAdmission) {
  ASSERT_TRUE(append({entry_of(1, kNoon - 1us, 1), entry_of(1, kNoon, 20),
                      entry_of(1, kNoon + 15min - 1us, 300), entry_of(1, kNoon + 15min, 4000)}));
  for (int round = 0; round < 2; ++round) {
    EXPECT_EQ(totals(1, kNoon, kNoon + 15min).input, 320);
    EXPECT_EQ(totals(1, kNoon + 1us, kNoon + 15min + 1us).input, 4000);
    roll_up();
  }
}

TEST_F(LedgerTest, ACrashAtAnyStepOfARollupLosesAndRepeatsNothing) {
  int half_written = 0;
  for (std::int64_t round = 1; round <= 5; ++round) {
    ASSERT_TRUE(append(one_each(1000)));
    faults.fail_after(static_cast<int>(round) - 1);
    loop.run(ledger->roll_up());
    store->close();
    half_written += integer("SELECT next_owner FROM rollup_watermark") > 0 ? 1 : 0;
    reopen();

    for (OwnerId key = 1; key <= 1000; key += 37) ASSERT_EQ(totals(key).input, round * key);
    EXPECT_EQ(totals(kGateway).requests, round * 1000);
  }
  EXPECT_EQ(half_written, 3);
}

TEST_F(LedgerTest, SumsReadDuringARollupAreExact) {
  ASSERT_TRUE(append(one_each(3000)));
  ASSERT_TRUE(loop.run(ledger->roll_up()));
  for (OwnerId key = 100; key <= 3000; key += 100) EXPECT_EQ(totals(key).input, key);
}

TEST_F(LedgerTest, AFailedCommitLeavesNoTraceInTheSums) {
  ASSERT_TRUE(append({entry_of(1, kNoon, 1)}));
  faults.fail_after(0);
  const auto rollup = loop.start(ledger->roll_up());
  EXPECT_FALSE(append({entry_of(1, kNoon, 20)}));
  EXPECT_FALSE(loop.finish(rollup));
  faults.mend();

  ASSERT_TRUE(append({entry_of(1, kNoon, 300)}));
  EXPECT_EQ(totals(1).input, 301);
  EXPECT_EQ(integer("SELECT max(sequence) FROM entries"), 2);
}

TEST_F(LedgerTest, AbsurdCostsSaturate) {
  Entry dear = entry_of(1, kNoon, 1);
  dear.cost = kAmountMax;
  for (int round = 0; round < 2; ++round) {
    ASSERT_TRUE(append(std::vector(1100, dear)));
    EXPECT_GT(totals(1).cost, kAmountMax);
    roll_up();
    EXPECT_GT(totals(1).cost, kAmountMax);
  }
}

TEST_F(LedgerTest, RetentionChangesNoBalance) {
  ASSERT_TRUE(append(std::vector(2500, entry_of(1, kNoon - 1us, 1))));
  ASSERT_TRUE(append({entry_of(1, kNoon, 1)}));
  roll_up();
  ASSERT_TRUE(append({entry_of(1, kNoon - 1h, 1)}));

  ASSERT_TRUE(loop.run(ledger->delete_entries_before(kNoon)));

  EXPECT_EQ(integer("SELECT count(*) FROM entries"), 2) << "the new one, and one not rolled up";
  reopen();
  EXPECT_EQ(totals(1).input, 2502);
}

TEST_F(LedgerTest, SequencesAreNotReusedOnceEveryEntryIsDeleted) {
  ASSERT_TRUE(append(one_each(3)));
  roll_up();
  ASSERT_TRUE(loop.run(ledger->delete_entries_before(kNever)));
  reopen();
  ASSERT_TRUE(append(one_each(1)));
  EXPECT_EQ(integer("SELECT min(sequence) FROM entries"), 4);
}

}  // namespace
}  // namespace weir::test
