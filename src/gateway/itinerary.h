#pragma once

#include "gateway/gateway.h"
#include "gateway/relay.h"
#include "routing/fallback_chain.h"
#include "routing/placement.h"

namespace weir {

// Decides where one call goes next: to which deployment, whether again, and to which other model.
class Itinerary {
 public:
  struct Start {
    std::shared_ptr<const Route> route;
    Protocol protocol = Protocol::chat;
    std::string_view session;
    bool may_fall_back = true;
  };

  // The arguments must outlive it.
  Itinerary(Gateway& gateway, const Catalogue& catalogue, const Caller& caller,
            Applicant& applicant, Start start);

  // The deployment to price the present model by, until one has been chosen.
  [[nodiscard]] const std::shared_ptr<const Target>& likely_target() const {
    return route_->targets.front();
  }
  // Refuses a call that would only be shed from the model's queue.
  Result<> check_queue(Priority priority);
  // Waits for room at a deployment, which is the call's until leave().
  Task<Result<std::shared_ptr<const Target>>> take_place(Priority priority);
  // What is left of the deployment's total timeout, which runs from the first attempt.
  std::optional<Micros> time_left(const Target& target);
  void note_answer(const Relay& relay);
  void note_broken_stream() { placement_.note_answer(Answer::Kind::failed, {}); }
  void leave(const CallSize& used) { placement_.leave(used); }

  // Whether to try the same model again. If so, it has waited as long as it should.
  Task<bool> retry(const Relay& failed);
  bool fall_back(Trouble trouble);

  void add_headers(http::HeaderLines& headers) const;

 private:
  void aim(std::shared_ptr<const Route> route);
  [[nodiscard]] std::optional<std::string_view> next_model(Trouble trouble) const;
  [[nodiscard]] const Config& config() const { return *catalogue_.config(); }

  const Catalogue& catalogue_;
  const Caller& caller_;
  Applicant& applicant_;
  Start start_;
  std::shared_ptr<const Route> route_;  // Outlives the placement, which points to its lane.
  Placement placement_;
  FallbackChain fallbacks_;
  std::optional<Instant> first_sent_;
  Micros asked_wait_{0};
  std::int64_t retries_here_ = 0;
  std::int64_t retries_ = 0;
};

}  // namespace weir
