#include "diagnosis/breakdown_rows.h"

#include <map>

namespace weir {
namespace {

constexpr std::size_t kRowsPerStatement = 32;
constexpr int kStatementsPerCommit = 6;

std::string repeated(std::string_view item, std::size_t count) {
  std::string list{item};
  while (--count > 0) list.append(",").append(item);
  return list;
}

// Takes the shares of the next few subjects in one bucket.
std::map<std::int64_t, Breakdown> sum_some(std::span<const Batch::Share>& shares) {
  const Time bucket = shares.front().bucket;
  std::map<std::int64_t, Breakdown> sums;
  for (; !shares.empty() && shares.front().bucket == bucket; shares = shares.subspan(1)) {
    const Batch::Share& share = shares.front();
    if (sums.size() == kRowsPerStatement && !sums.contains(share.subject)) break;
    sums[share.subject] += *share.breakdown;
  }
  return sums;
}

}  // namespace

BreakdownProgress BreakdownProgress::read(Database& db) {
  Rows row = db.query("SELECT done_through, writing_through FROM breakdown_state");
  row.next();
  return {row.integer(0), row.integer(1)};
}

std::vector<BreakdownRow> merge_some(Database& db, const Batch& batch,
                                     std::span<const Batch::Share>& shares) {
  std::vector<BreakdownRow> merged;
  for (int statement = 0; statement < kStatementsPerCommit && !shares.empty(); ++statement) {
    const Time bucket = shares.front().bucket;
    std::map<std::int64_t, Breakdown> sums = sum_some(shares);
    Rows stored =
        db.query("SELECT subject, through, sums FROM breakdowns WHERE bucket = ? AND subject IN (" +
                     repeated("?", sums.size()) + ")",
                 bucket);
    for (const auto& [subject, sum] : sums) stored.bind(subject);
    while (stored.next()) {
      if (stored.integer(1) >= batch.through) {
        sums.erase(stored.integer(0));
      } else {
        sums[stored.integer(0)].add_encoded(stored.text(2));
      }
    }
    for (const auto& [subject, sum] : sums) merged.push_back({subject, bucket, sum.encoded()});
  }
  return merged;
}

bool store_rows(Database& db, const Batch& batch, std::span<const BreakdownRow> rows,
                bool is_last) {
  const std::int64_t is_ours = db.execute(
      "UPDATE breakdown_state SET done_through = ?, writing_through = ? "
      "WHERE done_through = ? AND writing_through IN (?, ?)",
      is_last ? batch.through : batch.after, batch.through, batch.after, batch.after,
      batch.through);
  if (is_ours == 0) return false;
  while (!rows.empty()) {
    const std::size_t count = std::min(rows.size(), kRowsPerStatement);
    Rows upsert = db.query("INSERT INTO breakdowns VALUES " + repeated("(?,?,?,?)", count) +
                           " ON CONFLICT (subject, bucket) DO UPDATE "
                           "SET through = excluded.through, sums = excluded.sums");
    for (const BreakdownRow& row : rows.first(count)) {
      upsert.bind(row.subject);
      upsert.bind(row.bucket);
      upsert.bind(batch.through);
      upsert.bind(Blob{row.sums});
    }
    upsert.next();
    rows = rows.subspan(count);
  }
  return true;
}

}  // namespace weir
