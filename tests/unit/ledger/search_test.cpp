#include "ledger/search.h"

#include <gmock/gmock.h>

#include "ledger/ledger_fixture.h"
#include "support/test_limits.h"

namespace weir::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

class SearchTest : public LedgerFixture {
 protected:
  std::vector<std::int64_t> inputs_found(EntrySearch search) {
    page = loop.run(search_entries(*ledger, std::move(search))).value();
    std::vector<std::int64_t> inputs;
    for (const Entry& entry : page.entries) inputs.push_back(entry.usage.input);
    return inputs;
  }

  EntryPage page;
};

TEST_F(SearchTest, FiltersByEachField) {
  std::vector entries{entry_of(1, kNoon, 1), entry_of(2, kNoon + 1us, 2, "big"),
                      entry_of(1, kNoon + 1h, 3)};
  entries[0].provider_id = "chatcmpl-1";
  entries[1].owners = {2, 5, 6, 7};
  entries[1].customer = "o'brien";
  entries[2].outcome = Outcome::provider_error;
  entries[2].deployment = "east";
  ASSERT_TRUE(append(entries));

  EXPECT_THAT(inputs_found({}), ElementsAre(3, 2, 1));
  EXPECT_THAT(inputs_found({.owners = {.key = 1}}), ElementsAre(3, 1));
  EXPECT_THAT(inputs_found({.owners = {.user = 5, .team = 6, .customer = 7}}), ElementsAre(2));
  EXPECT_THAT(inputs_found({.owners = {.key = 1, .team = 6}}), IsEmpty());
  EXPECT_THAT(inputs_found({.customer = "o'brien", .model = "big"}), ElementsAre(2));
  EXPECT_THAT(inputs_found({.deployment = "east"}), ElementsAre(3));
  EXPECT_THAT(inputs_found({.request_id = entries[1].id.text()}), ElementsAre(2));
  EXPECT_THAT(inputs_found({.request_id = "chatcmpl-1"}), ElementsAre(1));
  EXPECT_THAT(inputs_found({.failed = true}), ElementsAre(3));
  EXPECT_THAT(inputs_found({.failed = false}), ElementsAre(2, 1));
  EXPECT_THAT(inputs_found({.min_cost = 20, .max_cost = 20}), ElementsAre(2));
  EXPECT_THAT(inputs_found({.from = kNoon + 1us, .to = kNoon + 1h}), ElementsAre(2));
}

TEST_F(SearchTest, ShowsAnImportToItsOwnerAlone) {
  std::vector entries{entry_of(1, kNoon, 1), entry_of(2, kNoon, 2), entry_of(1, kNoon, 3)};
  entries[1].outcome = Outcome::imported;
  ASSERT_TRUE(append(entries));

  EXPECT_THAT(inputs_found({}), ElementsAre(3, 1));
  EXPECT_THAT(inputs_found({.owners = {.key = 2}, .with_compensation = false}), ElementsAre(2));
}

TEST_F(SearchTest, OrdersPagesAndCounts) {
  for (const int input : {30, 10, 50, 20, 40}) ASSERT_TRUE(append({entry_of(1, kNoon, input)}));

  EXPECT_THAT(inputs_found({.descending = false, .offset = 1, .limit = 2}), ElementsAre(10, 50));
  EXPECT_THAT(inputs_found({.order = EntrySearch::Order::cost, .limit = 2}), ElementsAre(50, 40));
  EXPECT_THAT(inputs_found({.order = EntrySearch::Order::tokens, .descending = false, .offset = 3}),
              ElementsAre(40, 50));
  EXPECT_THAT(inputs_found({.offset = 5}), IsEmpty());
  EXPECT_THAT(inputs_found({.limit = 1, .count_all = true}), ElementsAre(40));
  EXPECT_EQ(page.total, 5);
}

TEST_F(SearchTest, FindsWhatAFullScanWouldAmongLateEntries) {
  Dice dice{1};
  std::vector<Entry> all;
  for (int i = 0; i < 400; ++i) {
    const Micros lateness = dice.one_in(10) ? dice.up_to(10h) : 0us;
    all.push_back(entry_of(dice.between(1, 4), kNoon + i * 2min - lateness, i));
    ASSERT_TRUE(append({all.back()}));
    if (dice.one_in(50)) roll_up();
  }
  for (int round = 0; round < 100; ++round) {
    const OwnerId key = dice.between(1, 4);
    const Time from = kNoon + dice.up_to(12h);
    const Time to = from + dice.up_to(3h);
    std::vector<std::int64_t> expected;
    for (const Entry& entry : all) {
      if (entry.owners.key == key && entry.id.time >= from && entry.id.time < to) {
        expected.insert(expected.begin(), entry.usage.input);
      }
    }
    ASSERT_EQ(inputs_found({.owners = {.key = key}, .from = from, .to = to}), expected);
  }
}

}  // namespace
}  // namespace weir::test
