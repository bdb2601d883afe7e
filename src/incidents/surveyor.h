#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <shared_mutex>

#include "accounts/accounts.h"
#include "incidents/incident.h"
#include "incidents/read_progress.h"
#include "ledger/refusals.h"

namespace weir::incidents {

// Runs the long reads that surveys take, one at a time, so that other reads always find a thread.
class Surveyor {
 public:
  Surveyor(Store& store, Refusals& refusals, const Accounts& accounts)
      : store_{store}, refusals_{refusals}, accounts_{accounts} {}
  // Waits for the reads under way.
  ~Surveyor();

  // Fails if retention may have deleted some of the incident's entries.
  Task<Result<>> read(const Incident& incident, Time now,
                      const std::function<Result<>(Database&, ReadProgress&)>& job);
  // For a short job, which need not wait its turn.
  Task<Result<>> read_briefly(const std::function<Result<>(Database&)>& job);

  // Empty unless this node is reading for the incident.
  [[nodiscard]] std::optional<json::object> progress_of(const Incident& incident) const;

 private:
  struct Gate {
    std::shared_mutex mutex;
    bool is_open = true;
  };

  Store& store_;
  Refusals& refusals_;
  const Accounts& accounts_;
  std::atomic<std::int64_t> reading_for_ = 0;  // The incident's number; 0 between reads.
  ReadProgress progress_;
  std::shared_ptr<Gate> gate_ = std::make_shared<Gate>();  // A queued read outlives this.
};

}  // namespace weir::incidents
