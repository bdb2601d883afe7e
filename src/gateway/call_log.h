#pragma once

#include "gateway/call_stats.h"
#include "gateway/relay.h"

// Log lines about model calls. None waits for the log's reader: a line that cannot be written at
// once is counted in the `skipped` of the next.
namespace weir {

struct LoggedCall {
  const http::Exchange& exchange;
  std::string_view request_id;
  std::string key_hash;
  Micros elapsed{0};
};

CallEnd end_of(const Relay& relay);

// An outage fails every call, so only a few of these are written each second.
void log_failed_attempt(const LoggedCall& call, const Relay& relay, Trouble trouble);
void log_end(const LoggedCall& call, const Relay& last);
void log_refusal(const LoggedCall& call, Cause cause);

}  // namespace weir
