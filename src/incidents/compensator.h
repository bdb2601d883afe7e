#pragma once

#include <absl/container/flat_hash_map.h>

#include <atomic>
#include <memory>
#include <mutex>

#include "incidents/surveyor.h"
#include "quota/quota.h"

namespace weir::incidents {

class Pass;

// Applies incidents' compensation. An owner's award and its receipt share a commit, and an owner
// with a receipt is passed over, so any number of runs on any nodes give each award once.
class Compensator {
 public:
  // One attempt on this node to reach every owner.
  struct Run {
    std::atomic<bool> has_ended = false;
    Result<> result;

    Task<Result<>> ended();
  };

  Compensator(Store& store, Accounts& accounts, Quota& quota, const Clock& clock);

  // Starts a run, or gives the one under way. It goes on whether or not anyone waits for it.
  Task<Result<std::shared_ptr<Run>>> start(std::string id, Actor actor);
  // Starts again what has not moved since the last call, as after a crash. For one thread.
  Task<> resume_stalled();

  Surveyor& surveyor() { return surveyor_; }

 private:
  Task<> finish(Incident incident, Actor actor, std::shared_ptr<Run> run);
  Task<Result<>> reach_everyone(const Incident& incident, const Actor& actor);
  Task<Result<>> walk(Pass& pass, const Incident& incident);
  void end(const std::string& id, Run& run, Result<> result);

  Store& store_;
  Accounts& accounts_;
  Quota& quota_;
  const Clock& clock_;
  Surveyor surveyor_;

  std::mutex mutex_;
  absl::flat_hash_map<std::string, std::shared_ptr<Run>> runs_;
  absl::flat_hash_map<std::string, std::int64_t> last_progress_;
};

}  // namespace weir::incidents
