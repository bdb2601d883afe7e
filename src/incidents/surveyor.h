#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>

#include "accounts/accounts.h"
#include "incidents/incident.h"
#include "ledger/refusals.h"

namespace weir::incidents {

// Runs the long reads that surveys take, one at a time, so that other reads always find a thread.
class Surveyor {
 public:
  Surveyor(Store& store, Refusals& refusals, const Accounts& accounts)
      : store_{store}, refusals_{refusals}, accounts_{accounts} {}
  // Waits for the read under way.
  ~Surveyor();

  // Fails if retention may have deleted some of the incident's entries.
  Task<Result<>> read(const Incident& incident, Time now,
                      const std::function<Result<>(Database&)>& job);

 private:
  struct Gate {
    std::mutex mutex;
    bool is_open = true;
  };

  Store& store_;
  Refusals& refusals_;
  const Accounts& accounts_;
  std::atomic<bool> is_busy_ = false;
  std::shared_ptr<Gate> gate_ = std::make_shared<Gate>();  // A queued read outlives this.
};

}  // namespace weir::incidents
