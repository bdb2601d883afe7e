#include "http/lookup.h"

#include <thread>
#include <unordered_map>

#include "http/reactor.h"

namespace weir::http {
namespace {

constexpr Micros kAnswerLifetime = std::chrono::seconds{5};

// getaddrinfo cannot be cancelled. On a thread of its own, a name that hangs holds up neither
// other names nor the shutdown.
void resolve_off_loop(const HostPort& server, std::weak_ptr<Lookup> weak) {
  std::thread{[server, weak = std::move(weak), &loop = Loop::current()] {
    loop.post([weak, answer = resolve(server.host, server.port)] {
      const auto lookup = weak.lock();
      if (!lookup) return;
      lookup->answer = answer;
      lookup->expires = from_now(answer ? kAnswerLifetime : Micros{0});
      for (Wakeup* wakeup : lookup->waiting) wakeup->wake();
    });
  }}.detach();
}

}  // namespace

std::shared_ptr<Lookup> Lookup::of(const HostPort& server) {
  using Lookups = std::unordered_map<std::string, std::shared_ptr<Lookup>>;
  std::shared_ptr<Lookup>& known = Reactor::current().local<Lookups>()[server.text()];
  if (known && steady_now() < known->expires) return known;
  auto lookup = std::make_shared<Lookup>();
  if (is_ip_address(server.host)) {
    lookup->answer = resolve(server.host, server.port);
  } else {
    resolve_off_loop(server, lookup);
  }
  return known = std::move(lookup);
}

}  // namespace weir::http
