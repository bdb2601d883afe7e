#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/result.h"
#include "core/task.h"
#include "ledger/entry.h"

namespace weir {

class Ledger;

// Empty members match everything.
struct EntrySearch {
  Owners owners;
  bool master_key = false;  // Only its calls.
  std::string customer;
  std::string model;
  std::string deployment;
  std::string request_id;  // The gateway's id, or else the provider's.
  std::optional<bool> failed;
  bool with_compensation = true;
  std::optional<Nanodollars> min_cost;
  std::optional<Nanodollars> max_cost;
  Time from = kEpoch;
  Time to = kNever;  // Not included.

  enum class Order : std::uint8_t { recorded, cost, tokens, duration };
  Order order = Order::recorded;
  bool descending = true;
  std::int64_t offset = 0;
  std::int64_t limit = 100;
  bool count_all = false;  // Fills in EntryPage::total, which reads every match.
};

struct EntryPage {
  std::vector<Entry> entries;
  std::map<std::int64_t, RequestId> amended;  // The calls that they amend, by sequence.
  std::int64_t total = 0;
};

// Reads only the stretches of the ledger in which the owner was active.
Task<Result<EntryPage>> search_entries(Ledger& ledger, EntrySearch search);

}  // namespace weir
