#pragma once

#include <memory>
#include <optional>
#include <unordered_set>
#include <vector>

#include "core/loop.h"
#include "http/endpoint.h"
#include "http/instant.h"
#include "http/socket.h"

namespace weir::http {

// The search for a host's addresses. A loop's calls share it, and its answer for a few seconds, so
// a burst of connections asks DNS once.
struct Lookup {
  static std::shared_ptr<Lookup> of(const HostPort& server);

  std::optional<Result<std::vector<Address>>> answer;
  std::unordered_set<Wakeup*> waiting;  // Woken when the answer comes.
  Instant expires = Instant::max();
};

}  // namespace weir::http
