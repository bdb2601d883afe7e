#pragma once

#include <span>

#include "reconcile/run.h"
#include "storage/database.h"

// Walks over the ledger, a short snapshot at a time.
namespace weir::reconcile {

// Sequences, inclusive.
struct Stretch {
  std::int64_t first = 1;
  std::int64_t last = 0;

  [[nodiscard]] std::int64_t size() const { return std::max<std::int64_t>(0, last - first + 1); }
};

using ChargeVisitor = absl::FunctionRef<void(const Charge&)>;

// Where the calls admitted in the span lie.
Task<Stretch> stretch_of(Run& run, Span span);
// In pieces that are each quick to read.
std::vector<Stretch> pieces_of(Stretch stretch);
// The pieces that hold these sequences, which are in order.
std::vector<Stretch> pieces_around(std::span<const std::int64_t> sequences);

// Reads each piece, then flushes the corrections that it led to and shows progress.
Task<> scan_pieces(Run& run, std::string_view stage, std::vector<Stretch> pieces,
                   absl::FunctionRef<void(Database&, Stretch)> read);

// Visits the calls of one piece that were admitted in the span, in order.
void for_each_charge(Database& db, Stretch piece, Span span, ChargeVisitor visit);
// The same for all entries, each as it was written.
void for_each_entry(Database& db, Stretch piece, Span span, absl::FunctionRef<void(Entry&)> visit);

}  // namespace weir::reconcile
