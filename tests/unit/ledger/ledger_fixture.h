#pragma once

#include <gtest/gtest.h>

#include "ledger/ledger.h"
#include "support/test_clock.h"
#include "support/test_database.h"
#include "support/test_loop.h"

namespace weir::test {

inline Entry entry_of(OwnerId key, Time time, std::int64_t input, std::string model = "m") {
  return {.id = RequestId::make(time),
          .owners = {.key = key},
          .model = std::move(model),
          .requests = 1,
          .usage = {.input = input},
          .cost = 10 * input};
}

class LedgerFixture : public testing::Test {
 protected:
  LedgerFixture() { reopen(); }
  ~LedgerFixture() override { store->close(); }

  void reopen() {
    store.reset();
    faults.mend();
    store = database.open().value();
    ledger.emplace(*store);
    store->observe(faults);
  }

  Result<> append(std::vector<Entry> entries) {
    return loop.run(store->append([&](Transaction& transaction) {
      for (Entry& entry : entries) ledger->append(transaction, entry);
    }));
  }

  void roll_up() {
    ASSERT_TRUE(loop.run(ledger->roll_up()));
    while (integer("SELECT writing_through - done_through FROM rollup_watermark") != 0) {
    }
  }

  Totals totals(OwnerId owner, Time from = kEpoch, Time to = kNever) {
    const auto rollups = loop.run(ledger->usage(owner, from, to));
    Totals sum;
    for (const Rollup& rollup : rollups.value()) sum += rollup.totals;
    return sum;
  }

  std::int64_t integer(std::string_view sql) { return loop.run(read_integer(*store, sql)).value(); }

  TestLoop loop;
  TestDatabase database;
  CommitFaults faults;
  std::unique_ptr<Store> store;
  std::optional<Ledger> ledger;
};

}  // namespace weir::test
