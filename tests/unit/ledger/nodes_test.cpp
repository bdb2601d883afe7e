#include <algorithm>
#include <random>

#include "ledger/ledger_fixture.h"

namespace weir::test {
namespace {

struct OtherNode {
  explicit OtherNode(const TestDatabase& database) : store{database.open_in(directory).value()} {}
  OtherNode(const OtherNode&) = delete;
  OtherNode& operator=(const OtherNode&) = delete;
  ~OtherNode() { store->close(); }

  TempDirectory directory;
  std::unique_ptr<Store> store;
  Ledger ledger{*store};
};

class LedgerOnNodes : public LedgerFixture {
 protected:
  void SetUp() override {
    if (!is_on_postgres()) GTEST_SKIP() << "SQLite has one node";
  }

  std::int64_t input_seen_by(Ledger& reader, OwnerId owner) {
    const auto rollups = loop.run(reader.usage(owner, kEpoch, kNever));
    std::int64_t input = 0;
    for (const Rollup& rollup : rollups.value()) input += rollup.totals.input;
    return input;
  }

  Task<Result<>> append_on(Ledger& writer, std::vector<Entry> entries) {
    return writer.store().append([&writer, entries](Transaction& transaction) mutable {
      for (Entry& entry : entries) writer.append(transaction, entry);
    });
  }
};

TEST_F(LedgerOnNodes, EveryNodeSeesTheSameSumsWhoeverWritesAndRollsUp) {
  constexpr OwnerId kKeys = 700;  // A rollup of so many takes several commits.
  OtherNode second{database};
  OtherNode third{database};
  const std::array ledgers{&*ledger, &second.ledger, &third.ledger};
  std::vector<std::int64_t> expected(kKeys + 1);
  std::int64_t count = 0;
  std::mt19937 random{7};  // NOLINT(cert-msc*): the same each run.
  for (int round = 0; round < 30; ++round) {
    std::vector<TestLoop::Pending<Result<>>> writes;
    for (Ledger* writer : ledgers) {
      std::vector<Entry> entries(random() % 600);
      for (Entry& entry : entries) {
        entry = entry_of(1 + static_cast<OwnerId>(random() % kKeys), kNoon, ++count);
        expected[entry.owners.key] += count;
        expected[kGateway] += count;
      }
      writes.push_back(loop.start(append_on(*writer, entries)));
      if (random() % 3 == 0) writes.push_back(loop.start(writer->roll_up()));
    }
    for (const auto& write : writes) ASSERT_TRUE(loop.finish(write));
    for (const OwnerId owner : {kGateway, kKeys / 2, kKeys}) {
      ASSERT_EQ(input_seen_by(*ledgers.at(random() % 3), owner), expected[owner]);
    }
  }
  EXPECT_GT(integer("SELECT done_through FROM rollup_watermark"), 0);
  EXPECT_EQ(integer("SELECT max(sequence) FROM entries"), count);
  EXPECT_EQ(integer("SELECT count(*) FROM entries"), count);
}

TEST_F(LedgerOnNodes, TheNextLeaderFinishesARollupThatTheLastLeftHalfDone) {
  OtherNode second{database};
  std::vector<Entry> entries;
  for (OwnerId key = 1; key <= 2000; ++key) entries.push_back(entry_of(key, kNoon, 1));
  ASSERT_TRUE(append(entries));
  EXPECT_TRUE(store->leads());
  EXPECT_FALSE(second.store->leads());
  const auto start_then_fail = [&](Transaction& /*transaction*/) { faults.fail_after(1); };
  const std::array jobs{loop.start(ledger->roll_up()), loop.start(store->append(start_then_fail))};
  for (const auto& job : jobs) loop.finish(job);
  store->close();

  while (integer("SELECT done_through FROM rollup_watermark") != 2000) {
    ASSERT_TRUE(loop.run(second.ledger.roll_up()));
  }
  EXPECT_TRUE(second.store->leads());
  EXPECT_EQ(second.store->live_nodes(), 1);
  EXPECT_EQ(integer("SELECT sum(input) FROM rollups"), 2 * 2000);
}

}  // namespace
}  // namespace weir::test
