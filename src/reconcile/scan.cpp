#include "reconcile/scan.h"

#include <absl/container/flat_hash_map.h>

#include "ledger/amendments.h"
#include "ledger/entry_rows.h"
#include "ledger/ledger.h"

namespace weir::reconcile {
namespace {

constexpr std::int64_t kPieceEntries = 10'000;
// Reading this many entries costs about as much as starting another piece.
constexpr std::int64_t kGapEntries = 100;

}  // namespace

Task<Stretch> stretch_of(Run& run, Span span) {
  const auto rollups = co_await run.books.ledger.usage(kGateway, bucket_of(span.from), span.to);
  if (!rollups) throw StorageError{rollups.error().message};
  Stretch stretch{.first = kAmountMax};
  for (const Rollup& rollup : *rollups) {
    stretch = {std::min(stretch.first, rollup.first_sequence),
               std::max(stretch.last, rollup.last_sequence)};
  }
  co_return stretch;
}

std::vector<Stretch> pieces_of(Stretch stretch) {
  std::vector<Stretch> pieces;
  for (std::int64_t first = stretch.first; first <= stretch.last; first += kPieceEntries) {
    pieces.push_back({first, std::min(stretch.last, first + kPieceEntries - 1)});
  }
  return pieces;
}

std::vector<Stretch> pieces_around(std::span<const std::int64_t> sequences) {
  std::vector<Stretch> pieces;
  for (const std::int64_t sequence : sequences) {
    if (pieces.empty() || sequence - pieces.back().last > kGapEntries ||
        sequence - pieces.back().first >= kPieceEntries) {
      pieces.push_back({sequence, sequence});
    }
    pieces.back().last = sequence;
  }
  return pieces;
}

Task<> scan_pieces(Run& run, std::string_view stage, std::vector<Stretch> pieces,
                   absl::FunctionRef<void(Database&, Stretch)> read) {
  std::int64_t total = 0;
  for (const Stretch piece : pieces) total += piece.size();
  std::int64_t done = 0;
  for (const Stretch piece : pieces) {
    const auto read_piece = [&](Database& db) { read(db, piece); };
    co_await run.read(read_piece);
    co_await run.corrections.flush();
    done += piece.size();
    co_await run.show_progress(stage, done, total);
  }
}

void for_each_entry(Database& db, Stretch piece, Span span, absl::FunctionRef<void(Entry&)> visit) {
  Rows rows = db.query(
      "SELECT * FROM entries WHERE sequence BETWEEN ? AND ? AND admitted_at >= ? AND "
      "admitted_at < ? ORDER BY sequence",
      piece.first, piece.last, span.from, span.to);
  while (rows.next()) {
    Entry entry = read_entry(rows);
    visit(entry);
  }
}

void for_each_charge(Database& db, Stretch piece, Span span, ChargeVisitor visit) {
  absl::flat_hash_map<std::int64_t, std::vector<Entry>> amendments;
  for (Rows rows = db.query("SELECT * FROM entries WHERE amends > 0 AND amends BETWEEN ? AND ? "
                            "ORDER BY amends, sequence",
                            piece.first, piece.last);
       rows.next();) {
    Entry amendment = read_entry(rows);
    amendments[amendment.amends].push_back(std::move(amendment));
  }
  for_each_entry(db, piece, span, [&](Entry& entry) {
    if (!is_call(entry.outcome)) return;
    Charge charge{std::move(entry)};
    if (const auto found = amendments.find(charge.net.sequence); found != amendments.end()) {
      for (const Entry& amendment : found->second) amend(charge.net, amendment);
      charge.amendments = std::ssize(found->second);
    }
    visit(charge);
  });
}

}  // namespace weir::reconcile
