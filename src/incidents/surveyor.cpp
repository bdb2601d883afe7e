#include "incidents/surveyor.h"

#include <absl/cleanup/cleanup.h>

#include "accounts/directory.h"

namespace weir::incidents {

Surveyor::~Surveyor() {
  const std::scoped_lock lock{gate_->mutex};
  gate_->is_open = false;
}

Task<Result<>> Surveyor::read(const Incident& incident, Time now,
                              const std::function<Result<>(Database&, ReadProgress&)>& job) {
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
  for (std::int64_t none = 0; !reading_for_.compare_exchange_strong(none, incident.number);
       none = 0) {
    co_await sleep_for(kTurnRecheck);
  }
  const absl::Cleanup end_turn = [this] { reading_for_ = 0; };
  progress_.begin("reading the ledger", 0);
  const std::function<Result<>(Database&)> watched = [&](Database& db) {
    return job(db, progress_);
  };
  co_return co_await read_briefly(watched);
}

std::optional<json::object> Surveyor::progress_of(const Incident& incident) const {
  if (reading_for_ != incident.number) return std::nullopt;
  return progress_.as_json();
}

Task<Result<>> Surveyor::read_briefly(const std::function<Result<>(Database&)>& job) {
  const auto through_gate = [gate = gate_, &job](Database& db) -> Result<> {
    const std::shared_lock lock{gate->mutex};
    if (!gate->is_open) return Error{Cause::storage_unavailable, "The gateway is stopping"};
    return job(db);
  };
  co_return co_await store_.read(through_gate);
}

}  // namespace weir::incidents
