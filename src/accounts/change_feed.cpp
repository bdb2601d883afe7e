#include "accounts/change_feed.h"

#include <algorithm>

#include "accounts/directory.h"

namespace weir {
namespace {

// Calls are served meanwhile, so a record must follow those that it names.
std::pair<int, OwnerId> order_of_publishing(const Essentials& record) {
  if (record.kind == Kind::plan || record.kind == Kind::budget) return {0, record.id};
  return {record.kind == Kind::user || record.kind == Kind::team ? 1 : 2, record.id};
}

struct RetiredHash {
  std::string hash;
  OwnerId key;
  Time works_until;
};

std::vector<RetiredHash> hashes_retired_after(Database& db, std::int64_t revision) {
  std::vector<RetiredHash> retired;
  Rows rows = db.query(
      "SELECT hash, key_id, works_until FROM accounts JOIN retired_keys ON key_id = id "
      "WHERE revision > ?",
      revision);
  while (rows.next()) retired.push_back({std::string{rows.text(0)}, rows.integer(1), rows.time(2)});
  return retired;
}

}  // namespace

// All is read before any is published, so that a lost connection skips nothing.
void ChangeFeed::after_begin(Database& db, const Head& head) {
  const std::int64_t known = directory_.latest_change();
  if (head.account_revision <= known) return;
  std::vector<Essentials> changed = essentials_changed_after(db, known);
  const std::vector<RetiredHash> retired = hashes_retired_after(db, known);
  std::ranges::sort(changed, {}, order_of_publishing);
  const Time now = clock_.now();
  for (Essentials& record : changed) directory_.publish(std::move(record), now);
  for (const auto& [hash, key, works_until] : retired) {
    directory_.retire_key(hash, key, works_until);
  }
}

}  // namespace weir
