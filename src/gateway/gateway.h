#pragma once

#include "core/background.h"
#include "gateway/cached_shares.h"
#include "gateway/call_stats.h"
#include "gateway/kept_prompts.h"
#include "gateway/replays.h"
#include "gateway/stored_responses.h"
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
  StoredResponses& stored_responses;
  Background& background;
  std::uint64_t fingerprint_key;
  Load load;
  CachedShares cached_shares;
  CallStats stats;
  KeptPrompts kept_prompts;
};

// The task that serves a route to a model. Empty for any other path.
std::optional<Task<>> serve_model_route(Gateway& gateway, http::Exchange& exchange);

}  // namespace weir
