#include "insight/top_spenders.h"

#include <absl/container/flat_hash_map.h>
#include <fmt/core.h>

#include <algorithm>

namespace weir {
namespace {

using Spenders = absl::flat_hash_map<OwnerId, Spender>;

constexpr std::string_view kSpenderSums =
    "CAST(sum(cost) AS BIGINT), CAST(sum(input + output) AS BIGINT), CAST(sum(requests) AS BIGINT)";

void add_spenders(Rows rows, Spenders& spenders) {
  while (rows.next()) {
    Spender& spender = spenders[rows.integer(0)];
    spender.owner = rows.integer(0);
    add_money_to(spender.cost, rows.integer(1));
    spender.tokens += rows.integer(2);
    spender.requests += rows.integer(3);
  }
}

// Accounts lead the join, so that only the range's part of each one's rollups is read.
Rows rolled_up_spend(Database& db, const SpenderSearch& search) {
  return db.query(
      fmt::format("SELECT a.id, {} FROM accounts a CROSS JOIN rollups r WHERE a.kind = ? "
                  "AND r.owner = a.id AND r.bucket >= ? AND r.bucket < ? GROUP BY a.deleted, a.id",
                  kSpenderSums),
      number_of(search.kind), search.from, search.to);
}

Rows latest_spend(Database& db, const SpenderSearch& search) {
  Rows mark = db.query("SELECT done_through, writing_through, next_owner FROM rollup_watermark");
  mark.next();
  return db.query(
      fmt::format("SELECT {0}_id, {1} FROM entries WHERE sequence > ? AND (sequence > ? "
                  "OR {0}_id >= ?) AND {0}_id <> ? AND admitted_at >= ? AND admitted_at "
                  "< ? GROUP BY {0}_id",
                  name_of(search.kind), kSpenderSums),
      mark.integer(0), mark.integer(1), mark.integer(2), kNobody, search.from, search.to);
}

}  // namespace

std::vector<Spender> top_spenders(Database& db, const SpenderSearch& search) {
  Spenders spenders;
  add_spenders(rolled_up_spend(db, search), spenders);
  add_spenders(latest_spend(db, search), spenders);
  std::vector<Spender> all;
  for (const auto& [owner, spender] : spenders) all.push_back(spender);
  std::vector<Spender> top(std::min(all.size(), static_cast<std::size_t>(search.limit)));
  const auto rank = [&](const Spender& one) {
    return std::tuple{-(one.*search.rank), -one.tokens, one.owner};
  };
  std::ranges::partial_sort_copy(all, top, {}, rank, rank);
  return top;
}

}  // namespace weir
