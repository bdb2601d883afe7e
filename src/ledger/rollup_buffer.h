#pragma once

#include <absl/container/btree_map.h>
#include <absl/container/flat_hash_map.h>
#include <absl/functional/function_ref.h>

#include <deque>
#include <optional>
#include <vector>

#include "ledger/entry.h"
#include "storage/database.h"

namespace weir {

// The owner under which a deployment's calls are summed: far above any account's id.
OwnerId deployment_owner(std::string_view id);

// Visits each owner under which the entry is summed, with what it adds there.
void for_each_share(const Entry& entry, absl::FunctionRef<void(OwnerId, const Totals&)> visit);

// From a row of "SELECT * FROM rollups".
Rollup read_rollup(const Rows& row);
// Adds an owner's stored rollups whose buckets start in [from, to).
void read_rollups(Database& db, OwnerId owner, Time from, Time to, std::vector<Rollup>& out);

// Sums that are not in the `rollups` table yet, in the table's order.
class RollupBuffer {
 public:
  // Adds the entry to the gateway, its owners, sessions and grants, those from `first_owner` on.
  void add(const Entry& entry, OwnerId first_owner = kGateway);
  void collect(OwnerId owner, Time from, Time to, std::vector<Rollup>& out) const;

  // Moves whole owners into the table, lowest first, until about `rows` are written. Gives the
  // lowest owner that is left, if any is.
  std::optional<OwnerId> write_some(Database& db, std::size_t rows);

  [[nodiscard]] std::size_t size() const { return places_.size(); }

 private:
  struct Key {
    OwnerId owner;
    std::int32_t bucket;  // In bucket widths since 1970.
    std::uint32_t model;  // Into models_.
    auto operator<=>(const Key&) const = default;
  };
  struct Sums {
    Totals totals;
    Time last_admission;
    std::int64_t first_sequence = 0;
    std::int64_t last_sequence = 0;
  };

  void add_to(Key key, const Entry& entry, const Totals& totals);
  void bind_row(Rows& statement, const Key& key, const Sums& sums) const;

  absl::btree_map<Key, std::uint32_t> places_;  // Into sums_, which keeps the tree small.
  std::deque<Sums> sums_;
  std::vector<std::string> models_;
  absl::flat_hash_map<std::string, std::uint32_t> model_numbers_;
};

}  // namespace weir
