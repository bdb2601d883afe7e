#include "ledger/search.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <span>

#include "ledger/entry_rows.h"
#include "ledger/ledger.h"

namespace weir {
namespace {

constexpr std::size_t kEntriesFoundAtOnce = 60;

struct Stretch {
  std::int64_t first;
  std::int64_t last;
};

struct Match {
  std::int64_t rank;
  std::int64_t sequence;
  auto operator<=>(const Match&) const = default;
};

OwnerId narrowest_owner(const Owners& owners) {
  for (const OwnerId owner : {owners.key, owners.customer, owners.user, owners.team}) {
    if (owner != kNobody) return owner;
  }
  return kGateway;
}

// Sorted, and with no overlap.
std::vector<Stretch> stretches_of(std::vector<Rollup> rollups, std::string_view model) {
  std::ranges::sort(rollups, {}, &Rollup::first_sequence);
  std::vector<Stretch> stretches;
  for (const Rollup& rollup : rollups) {
    if (!model.empty() && rollup.model != model) continue;
    if (!stretches.empty() && rollup.first_sequence <= stretches.back().last + 1) {
      stretches.back().last = std::max(stretches.back().last, rollup.last_sequence);
    } else {
      stretches.push_back({rollup.first_sequence, rollup.last_sequence});
    }
  }
  return stretches;
}

// Only the filters in use are in the SQL, since each costs time on every row passed over.
class Filter {
 public:
  Filter(const EntrySearch& search, const std::optional<RequestId>& id) {
    add_owner("key_id", search.owners.key);
    if (search.master_key) add("key_id =", kNobody);
    add_owner("user_id", search.owners.user);
    add_owner("team_id", search.owners.team);
    add_owner("customer_id", search.owners.customer);
    add("admitted_at >=", search.from.time_since_epoch().count());
    add("admitted_at <", search.to.time_since_epoch().count());
    if (id) add("id_random =", static_cast<std::int64_t>(id->random));
    if (search.failed) {
      add(*search.failed ? "outcome =" : "outcome !=",
          static_cast<std::int64_t>(Outcome::provider_error));
    }
    // Compensation and imports are no part of the gateway's use: several owners have one for the
    // same call.
    const bool is_gateways = search.master_key || narrowest_owner(search.owners) == kGateway;
    if (is_gateways || !search.with_compensation) {
      add(is_gateways ? "outcome <" : "outcome <>",
          static_cast<std::int64_t>(Outcome::compensation));
    }
    if (search.min_cost) add("cost >=", *search.min_cost);
    if (search.max_cost) add("cost <=", *search.max_cost);
    add_text("customer", search.customer);
    add_text("model", search.model);
    add_text("deployment", search.deployment);
    if (!id) add_text("provider_id", search.request_id);
  }

  [[nodiscard]] const std::string& sql() const { return sql_; }

  void bind(Rows& rows) const {
    for (const std::int64_t number : numbers_) rows.bind(number);
    for (const std::string_view text : texts_) rows.borrow(text);
  }

 private:
  void add(std::string_view test, std::int64_t number) {
    sql_.append(" AND ").append(test).append(" ?");
    numbers_.push_back(number);
  }
  void add_owner(const std::string& column, OwnerId owner) {
    if (owner != kNobody) add(column + " =", owner);
  }
  void add_text(std::string_view column, std::string_view text) {
    if (text.empty()) return;
    sql_.append(" AND ").append(column).append(" = ?");
    texts_.push_back(text);
  }

  std::string sql_;
  std::vector<std::int64_t> numbers_;
  std::vector<std::string_view> texts_;
};

std::string rank_column(EntrySearch::Order order) {
  switch (order) {
    case EntrySearch::Order::cost:
      return "cost";
    case EntrySearch::Order::tokens:
      return "input + output";
    case EntrySearch::Order::duration:
      return "duration";
    case EntrySearch::Order::recorded:
      break;
  }
  return "sequence";
}

// In the order given, and many to a statement, since on PostgreSQL each is a round trip.
std::vector<Entry> find_entries(Database& db, std::span<const std::int64_t> sequences) {
  static const std::string sql =
      fmt::format("SELECT * FROM entries WHERE sequence IN ({})",
                  fmt::join(std::vector<char>(kEntriesFoundAtOnce, '?'), ","));
  std::vector<Entry> entries;
  while (!sequences.empty()) {
    const auto some = sequences.first(std::min(sequences.size(), kEntriesFoundAtOnce));
    sequences = sequences.subspan(some.size());
    std::map<std::int64_t, Entry> found;
    Rows rows = db.query(sql);
    for (std::size_t i = 0; i < kEntriesFoundAtOnce; ++i) rows.bind(some[i % some.size()]);
    while (rows.next()) found.emplace(rows.integer(0), read_entry(rows));
    for (const std::int64_t sequence : some) {
      if (auto entry = found.extract(sequence)) entries.push_back(std::move(entry.mapped()));
    }
  }
  return entries;
}

EntryPage read_page(Database& db, const EntrySearch& search, const Filter& filter,
                    std::vector<Stretch> stretches) {
  const std::string sql = "SELECT " + rank_column(search.order) +
                          ", sequence FROM entries WHERE sequence BETWEEN ? AND ?" + filter.sql() +
                          " ORDER BY sequence" + (search.descending ? " DESC" : "");
  if (search.descending) std::ranges::reverse(stretches);
  const std::int64_t sign = search.descending ? -1 : 1;
  const std::int64_t wanted = search.offset + search.limit;
  const bool stops_early = search.order == EntrySearch::Order::recorded && !search.count_all;

  EntryPage page;
  std::vector<Match> best;  // A heap with the worst on top.
  for (const auto& [first, last] : stretches) {
    Rows rows = db.query(sql, first, last);
    filter.bind(rows);
    while ((!stops_early || page.total < wanted) && rows.next()) {
      ++page.total;
      best.push_back({sign * rows.integer(0), sign * rows.integer(1)});
      std::ranges::push_heap(best);
      if (std::ssize(best) > wanted) {
        std::ranges::pop_heap(best);
        best.pop_back();
      }
    }
  }
  std::ranges::sort_heap(best);
  std::vector<std::int64_t> sequences;
  for (auto i = static_cast<std::size_t>(search.offset); i < best.size(); ++i) {
    sequences.push_back(sign * best[i].sequence);
  }
  page.entries = find_entries(db, sequences);
  sequences.clear();
  for (const Entry& entry : page.entries) {
    if (entry.amends != 0) sequences.push_back(entry.amends);
  }
  for (const Entry& call : find_entries(db, sequences)) page.amended[call.sequence] = call.id;
  return page;
}

}  // namespace

Task<Result<EntryPage>> search_entries(Ledger& ledger, EntrySearch search) {
  const std::optional<RequestId> id = RequestId::parse(search.request_id);
  if (id) {
    search.from = std::max(search.from, id->time);
    search.to = std::min(search.to, id->time + Micros{1});
  }
  auto rollups =
      co_await ledger.usage(narrowest_owner(search.owners), bucket_of(search.from), search.to);
  if (!rollups) co_return rollups.error();
  const auto read = [&](Database& db) -> Result<EntryPage> {
    return read_page(db, search, Filter{search, id},
                     stretches_of(std::move(*rollups), search.model));
  };
  co_return co_await ledger.store().read(read);
}

}  // namespace weir
