#pragma once

#include <deque>
#include <memory>
#include <string>

#include "http/channel.h"

namespace weir::http {

// One loop's open connections to one origin that no call is using. It is bounded in size and age,
// and drops a connection as soon as the server closes it.
class IdlePool {
 public:
  // The current loop's pool for an endpoint's pool_key. It lives as long as the loop.
  static IdlePool& of(const std::string& key);

  // The most recently used connection, which is the least likely to be stale. Null if none.
  std::unique_ptr<Channel> take();
  void put(std::unique_ptr<Channel> channel);

 private:
  struct Idle {
    std::unique_ptr<Channel> channel;
    std::uint64_t since_sweep = 0;
  };

  void watch(Channel& channel);
  void sweep_later();
  void sweep();

  std::deque<Idle> idle_;  // Oldest first.
  std::uint64_t sweeps_ = 0;
  std::unique_ptr<Timer> sweep_timer_;
};

}  // namespace weir::http
