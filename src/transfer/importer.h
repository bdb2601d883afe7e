#pragma once

#include <map>

#include "accounts/accounts.h"
#include "quota/quota.h"
#include "transfer/litellm_accounts.h"
#include "transfer/table_copy.h"

namespace weir {

struct ImportCounts {
  std::int64_t created = 0;
  std::int64_t updated = 0;
  std::int64_t unchanged = 0;
  std::int64_t deleted = 0;
  Nanodollars spend = 0;  // Booked by this run.
};

struct ImportReport {
  std::map<Kind, ImportCounts> counts;
  std::vector<ImportRemark> remarks;
};

struct ImportTarget {
  Store& store;
  Accounts& accounts;
  Quota& quota;
};

// Applies what has changed in the source since the last import, so that edits made in weir stay.
// It commits in small steps; after a failure a repeat goes on from there.
Task<Result<ImportReport>> import_accounts(const Incoming& incoming, ImportTarget target, Time now,
                                           const CopyProgress& progress);

// All that an import reads, so that a rehearsal needs a copy of no others.
std::vector<TableShape> tables_read_by_import();

}  // namespace weir
