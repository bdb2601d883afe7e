#pragma once

#include "core/loop.h"
#include "core/result.h"
#include "overload/fair_queue.h"
#include "routing/outlet.h"

namespace weir {

class Lane;

// One call's dealings with a model's deployments, over all its attempts.
struct Ticket : Waiter {
  enum class State : std::uint8_t {
    idle,
    waiting,
    granted,
    shed,         // The model is saturated.
    unavailable,  // Every deployment is dead or out of budget.
  };

  // From the caller, with priority, tenant and weight.
  Lane* lane = nullptr;
  CallSize size;
  std::optional<std::uint64_t> session;  // A hash.
  bool has_fallback = false;

  // For the caller, once the router has given a state other than `waiting`.
  std::size_t choice = 0;  // Among the lane's outlets.
  Micros retry_after{0};

  // The router's own.
  State state = State::idle;
  std::uint64_t draw = 0;
  std::uint64_t tried = 0;  // A bit an outlet, modulo 64.
  Instant queued_at;
  Instant look_again_at;
  bool has_waited = false;
  Job wake;
  Outlet::Lease lease;

  static std::uint64_t bit_of(std::size_t outlet) { return std::uint64_t{1} << (outlet % 64); }
};

}  // namespace weir
