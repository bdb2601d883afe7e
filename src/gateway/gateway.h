#pragma once

#include "core/background.h"
#include "gateway/cached_shares.h"
#include "gateway/replays.h"
#include "overload/load.h"
#include "quota/quota.h"
#include "routing/models.h"

namespace weir {

// What all proxied calls share.
struct Gateway {
  const Clock& clock;
  Accounts& accounts;
  Quota& quota;
  Models& models;
  Replays& replays;
  Background& background;
  Load load;
  CachedShares cached_shares;
};

// Serves one call to /v1/chat/completions.
Task<> serve_chat(Gateway& gateway, http::Exchange& exchange);

}  // namespace weir
