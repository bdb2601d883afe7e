#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/functional/function_ref.h>

#include "incidents/read_progress.h"
#include "ledger/entry.h"
#include "limits/calendar.h"
#include "storage/database.h"

namespace weir::incidents {

// The spans to read, by owner or grant.
using WantedUse = absl::flat_hash_map<OwnerId, Window>;

struct UseRow {
  OwnerId owner = kNobody;
  std::string_view model;
  Time bucket;
  Time last_admission;
  Totals totals;
};

// Many owners' rollups as of the snapshot, with the entries that are not rolled up yet. Spans are
// matched by bucket. A bucket may come more than once.
void read_use(Database& db, const WantedUse& wanted, ReadProgress& progress,
              absl::FunctionRef<void(const UseRow&)> visit);
// The same for one entry.
void read_use(const Entry& entry, const WantedUse& wanted,
              absl::FunctionRef<void(const UseRow&)> visit);

// These two give entries in order, and fill in only who was charged what, when, and under which
// plan and model. The first leaves compensation out.
void for_each_charge_in(Database& db, Window range, ReadProgress& progress,
                        absl::FunctionRef<void(const Entry&)> visit);
void for_each_charge_after(Database& db, std::int64_t sequence,
                           absl::FunctionRef<void(const Entry&)> visit);

std::int64_t last_sequence_in(Database& db);

}  // namespace weir::incidents
