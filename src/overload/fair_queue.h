#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <boost/intrusive/list.hpp>
#include <set>

#include "config/router_config.h"
#include "core/units.h"

namespace weir {

// A place in a FairQueue. Its fields must not change while it waits.
struct Waiter : boost::intrusive::list_base_hook<> {
  Priority priority = Priority::normal;
  OwnerId tenant = kNobody;
  double weight = 1;
  std::int64_t tokens = 0;  // What serving it is expected to take.
};

// Strict priority, then the tenant that has been served the fewest tokens for its weight: the
// virtual token counter of arXiv 2401.00588. Not thread-safe.
class FairQueue {
 public:
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] std::int64_t size() const { return size_; }
  [[nodiscard]] Waiter& front();

  // Returns whoever had to leave to keep the bounds, which may be `waiter`; else null.
  [[nodiscard]] Waiter* push(Waiter& waiter, const QueueConfig& bounds);
  void remove(Waiter& waiter);
  // Removes it, and counts its tokens against its tenant.
  void serve(Waiter& waiter);
  // Replaces a served waiter's estimate with what it used.
  void correct(const Waiter& waiter, std::int64_t used);

  // Of the calls that wait now, how many tokens would be served before a newcomer.
  [[nodiscard]] double tokens_ahead_of(const Waiter& newcomer) const;
  // Whether the newcomer is shed at this load. Each tenant has its own, so one that floods is
  // shed while the others are not.
  bool sheds(const Waiter& newcomer, int percent, ShedSteps steps);

 private:
  struct Tenant {
    boost::intrusive::list<Waiter> line;
    double served = 0;  // Tokens over weight.
    double weight = 1;
    std::int64_t waiting_tokens = 0;
    bool is_shed = false;
  };
  struct Level {
    absl::flat_hash_map<OwnerId, Tenant> tenants;
    std::set<std::pair<double, OwnerId>> turns;  // Those that wait, by `served`.
    double pace = 0;                             // `served` of the last to have its turn.
    std::int64_t waiting_tokens = 0;

    void add_served(OwnerId id, Tenant& tenant, double tokens);
    void forget_idle_tenants();
  };

  Level& level_of(const Waiter& waiter);
  Waiter& least_deserving();

  std::array<Level, 3> levels_;  // By priority.
  std::int64_t size_ = 0;
};

}  // namespace weir
