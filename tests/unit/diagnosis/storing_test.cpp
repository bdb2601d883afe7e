// The follower against a real store: whatever happens between two commits, the sums stay exact.
#include <gtest/gtest.h>

#include <random>

#include "diagnosis/breakdown_rows.h"
#include "diagnosis/report.h"
#include "ledger/ledger_fixture.h"

namespace weir::test {
namespace {

constexpr Time kStart{std::chrono::days{20'000}};
constexpr OwnerId kTeam = 9000;

class Storing : public LedgerFixture {
 protected:
  template <typename F>
  auto read(F job) {
    using Value = decltype(job(std::declval<Database&>()));
    return loop.run(store->read([&](Database& db) -> Result<Value> { return job(db); })).value();
  }

  void charge(int count) {
    std::vector<Entry> entries;
    for (int index = 0; index < count; ++index) {
      const Time time = kStart + std::chrono::minutes{random() % 45};
      Entry entry = entry_of(1 + below(300), time, 1 + below(5000));
      entry.owners.team = kTeam;
      entry.plan = "pro";
      entry.usage.cached = entry.usage.input / 2;
      tokens[entry.owners.key] += entry.usage.input;
      tokens[kTeam] += entry.usage.input;
      entries.push_back(entry);
    }
    ASSERT_TRUE(append(entries));
  }

  // Stops after this many commits, as a crash would.
  void store_some(Follower& follower, int commits) {
    read([&](Database& db) { return follower.advance(db); });
    const std::shared_ptr<const Batch> batch = follower.seal(SIZE_MAX);
    if (!batch) return;
    const std::vector<Batch::Share> shares = batch->shares();
    std::span<const Batch::Share> left = shares;
    for (; commits > 0 && !left.empty(); --commits) {
      const auto rows = read([&](Database& db) { return merge_some(db, *batch, left); });
      ASSERT_TRUE(loop.run(store->append([&](Transaction& transaction) {
        store_rows(transaction.db, *batch, rows, left.empty());
      })));
    }
  }

  Figures explain(const Subject& subject, Follower* follower) {
    const Question question{subject, kEpoch, kNever};
    return read([&](Database& db) {
      Follower::Unstored unstored;
      if (follower != nullptr) unstored = follower->advance_for(db, subject.id(), kEpoch, kNever);
      return read_explanation(db, question, unstored).breakdown.figures;
    });
  }

  int below(int bound) { return static_cast<int>(random() % bound); }

  std::minstd_rand random{1};
  std::map<OwnerId, std::int64_t> tokens;
};

TEST_F(Storing, StaysExactThroughCrashesAndTwoLeaders) {
  std::array<Follower, 2> nodes;
  for (int round = 0; round < 60; ++round) {
    charge(below(400));
    Follower& node = nodes.at(below(2));
    if (below(4) == 0) node.forget();
    store_some(node, below(6));
    const OwnerId key = 1 + below(300);
    for (Follower* asked : {&nodes[0], &nodes[1], static_cast<Follower*>(nullptr)}) {
      ASSERT_EQ(explain({Scope::key, key}, asked)[Figure::total].tokens, tokens[key]) << round;
      for (const Subject& all : {Subject{}, Subject{Scope::team, kTeam}, Subject{.plan = "pro"}}) {
        ASSERT_EQ(explain(all, asked)[Figure::total].tokens, tokens[kTeam]) << round;
      }
    }
  }
  for (int round = 0; round < 3; ++round) store_some(nodes[0], 1000);
  const Figures stored = explain({}, nullptr);
  EXPECT_EQ(stored[Figure::pending], Amount{});
  EXPECT_EQ(stored[Figure::resent].tokens + stored[Figure::ordinary].tokens, tokens[kTeam]);
}

TEST_F(Storing, CompensationIsTheOwnersAndNotTheGateways) {
  Entry given = entry_of(kNobody, kStart, -500);
  given.owners.team = kTeam;
  given.outcome = Outcome::compensation;
  ASSERT_TRUE(append({given}));
  Follower node;
  EXPECT_EQ(explain({Scope::team, kTeam}, &node)[Figure::compensation].tokens, -500);
  EXPECT_EQ(explain({}, &node)[Figure::total], Amount{});
  EXPECT_EQ(explain({}, nullptr)[Figure::total], Amount{});
}

}  // namespace
}  // namespace weir::test
