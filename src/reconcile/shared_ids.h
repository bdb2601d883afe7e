#pragma once

#include "reconcile/charge.h"
#include "reconcile/request_log.h"

namespace weir::reconcile {

// Pairs rows with entries where several of either have one id: each key has request ids of its own,
// some providers repeat theirs, and a call may have been charged or logged twice. All such entries
// are offered to take_equal(), and those that it declines then to take_other().
class SharedIds {
 public:
  using Row = RequestLog::Row;

  struct Pairing {
    Row* row = nullptr;      // Null if none is left for it.
    bool is_sure = true;     // False if another pairing would have given other amounts.
    bool is_repeat = false;  // Whether it is the twin of an entry that has its row.
  };

  explicit SharedIds(RequestLog& log);

  // A row with the call's id and tokens. `first` is the first row with that id.
  Row* take_equal(const Row& first, const Charge& charge);
  Pairing take_other(const Row& first, const Charge& charge);
  // For a row that was never taken: whether one before it, or one that was taken, says the same.
  bool repeats_another(const Row& row);

 private:
  using Counts = std::tuple<std::uint32_t, std::int64_t, std::int64_t>;  // With the id's place.

  struct Namesakes {
    std::vector<Row*> rows;
    std::size_t next = 0;
    std::int64_t rows_left = 0;
    std::int64_t entries_left = 0;  // Declined, and still standing.
    std::int64_t row_kinds = 0;
    std::int64_t entry_kinds = 0;
  };

  struct Twins {
    std::vector<Row*> rows;  // The last is taken first.
    bool has_declined_entry = false;
    bool is_accounted_for = false;
    // Of the last such entry to have been given a row.
    Time paired_at = kNever;
    std::size_t paired_model = 0;
  };

  Row* take(Row& row, const Charge& charge);

  absl::flat_hash_map<std::uint32_t, Namesakes> namesakes_;
  absl::flat_hash_map<Counts, Twins> twins_;
};

}  // namespace weir::reconcile
