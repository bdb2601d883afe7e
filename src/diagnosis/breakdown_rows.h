#pragma once

#include <span>
#include <string>
#include <vector>

#include "diagnosis/batch.h"

// Breakdowns as rows of the `breakdowns` table.
namespace weir {

struct BreakdownProgress {
  std::int64_t done_through = 0;
  std::int64_t writing_through = 0;

  static BreakdownProgress read(Database& db);
};

struct BreakdownRow {
  std::int64_t subject = 0;
  Time bucket;
  std::string sums;
};

// Takes as many of the batch's `shares` as one short commit can store, and adds them to what is
// stored. A row that already holds the batch is left out.
std::vector<BreakdownRow> merge_some(Database& db, const Batch& batch,
                                     std::span<const Batch::Share>& shares);

// False, and stores nothing, if another node has taken over.
bool store_rows(Database& db, const Batch& batch, std::span<const BreakdownRow> rows, bool is_last);

}  // namespace weir
