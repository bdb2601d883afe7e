#pragma once

#include <functional>

#include "core/task.h"
#include "routing/router.h"

namespace weir {

class SharedCounters;

// A call's ticket on the real clock and the current loop. Whatever it has is given up with it.
class Placement {
 public:
  // `shared` is null on a single node.
  Placement(Router& router, const Clock& clock, SharedCounters* shared)
      : router_{router}, clock_{clock}, shared_{shared} {}
  Placement(const Placement&) = delete;
  Placement& operator=(const Placement&) = delete;
  ~Placement() { leave({}); }

  // See Router::sheds.
  [[nodiscard]] bool is_shed();
  Ticket::State enter();
  // Until it is no longer waiting or `has_left` gives true. Wake `wakeup` when that may be so.
  Task<Ticket::State> wait(Wakeup& wakeup, std::function<bool()> has_left);
  // Whether a granted place is also subject to limits that other nodes share.
  [[nodiscard]] bool needs_confirming() const { return !ticket.lease.shared.claims.empty(); }
  // False if another node took the room first. The call has then left, and may enter again.
  Task<bool> confirm();
  // Gives the wait that the provider asked for, if any.
  Micros note_answer(Answer::Kind kind, const http::Headers& headers);
  void leave(const CallSize& used);
  Retry retry(bool may_repeat) { return router_.retry_for(ticket, may_repeat, http::steady_now()); }

  // For a ticket that was shed or found nothing available.
  [[nodiscard]] Error refusal(Ticket::State state, std::string_view model) const;

  Ticket ticket;

 private:
  [[nodiscard]] Moment now() const { return {clock_.now(), http::steady_now()}; }

  Router& router_;
  const Clock& clock_;
  SharedCounters* shared_;
  bool has_entered_ = false;
};

}  // namespace weir
