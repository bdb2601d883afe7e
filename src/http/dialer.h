#pragma once

#include <memory>
#include <vector>

#include "http/channel.h"
#include "http/endpoint.h"

namespace weir::http {

inline constexpr std::size_t kResponseHeadBytesMax = std::size_t{64} * 1024;

// Opens one connection to an endpoint: DNS, TCP, the proxy's tunnel and TLS, all in one timeout.
class Dialer {
 public:
  Dialer(const Endpoint& endpoint, Micros timeout);

  // Fails with upstream_failed or upstream_timeout.
  Task<Result<std::unique_ptr<Channel>>> dial();
  // Makes dial() fail, from the loop.
  void cancel();

 private:
  Task<Result<std::vector<Address>>> look_up();
  Task<Result<>> connect(const Address& address, Instant deadline);
  Task<Result<>> open_tunnel();
  [[nodiscard]] Error failure(Fault fault, std::string_view step, std::string_view why) const;

  const Endpoint& endpoint_;
  const HostPort& first_hop_;
  Instant deadline_;
  Wakeup looked_up_;
  std::unique_ptr<Channel> channel_;
  bool cancelled_ = false;
};

}  // namespace weir::http
