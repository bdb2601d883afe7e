#include "incidents/surveyor.h"

#include <absl/cleanup/cleanup.h>

#include "accounts/directory.h"

namespace weir::incidents {

Surveyor::~Surveyor() {
  const std::scoped_lock lock{gate_->mutex};
  gate_->is_open = false;
}

Task<Result<>> Surveyor::read(const Incident& incident, Time now,
                              const std::function<Result<>(Database&)>& job) {
  constexpr Micros kTurnRecheck = std::chrono::milliseconds{10};
  const std::optional<Micros> retention = accounts_.directory().config()->retention;
  if (retention && incident.range.start < now - *retention) {
    co_return Error{Cause::conflict,
                    "The incident begins before the oldest entries that retention keeps", "from"};
  }
  if (incident.range.end == kNever && now - incident.range.start > kLongestIncident) {
    co_return invalid("to", "must be set first, since the incident began so long ago");
  }
  if (const Result<> flushed = co_await refusals_.flush(); !flushed) co_return flushed;
  while (is_busy_.exchange(true)) co_await sleep_for(kTurnRecheck);
  const absl::Cleanup end_turn = [this] { is_busy_ = false; };
  const auto through_gate = [gate = gate_, &job](Database& db) -> Result<> {
    const std::scoped_lock lock{gate->mutex};
    if (!gate->is_open) return Error{Cause::storage_unavailable, "The gateway is stopping"};
    return job(db);
  };
  co_return co_await store_.read(through_gate);
}

}  // namespace weir::incidents
