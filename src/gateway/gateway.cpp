#include "gateway/gateway.h"

#include "gateway/proxied_call.h"
#include "gateway/side_call.h"

namespace weir {
namespace {

template <typename Call, typename... Arguments>
Task<> run(Gateway& gateway, http::Exchange& exchange, Arguments... arguments) {
  Call call{gateway, exchange, arguments...};
  co_await call.run();
}

}  // namespace

std::optional<Task<>> serve_model_route(Gateway& gateway, http::Exchange& exchange) {
  std::string_view path = exchange.path();
  if (path.starts_with("/v1/")) path.remove_prefix(3);
  for (const Protocol protocol : kProtocols) {
    if (!path.starts_with(path_of(protocol))) continue;
    const std::string_view below = path.substr(path_of(protocol).size());
    const bool compacts = protocol == Protocol::responses && below == kCompactionPath;
    if (below.empty() || compacts) return run<ProxiedCall>(gateway, exchange, protocol, compacts);
    if (SideCall::serves(protocol, below)) return run<SideCall>(gateway, exchange, protocol, below);
  }
  return std::nullopt;
}

}  // namespace weir
