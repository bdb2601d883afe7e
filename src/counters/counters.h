#pragma once

#include <span>
#include <string>

#include "core/task.h"
#include "limits/claim.h"

namespace weir {

class SharedCounters;

// Where the cells live. Each call is atomic over all its claims and leaves a fresh reading in each.
class Counters {
 public:
  virtual ~Counters() = default;

  // Takes every claim, or none. None if a level is unknown, a loose amount lacks headroom or a
  // binding claim does not fit. Another rate that does not fit is left out, so runs up no debt.
  // After a success the readings include the call's own hold.
  virtual Task<bool> hold(std::span<Claim> claims, Time now) = 0;
  virtual Task<> read(std::span<Claim> claims, Time now) = 0;
  // Gives back what was taken.
  virtual void release(std::span<Claim> claims, Time now) = 0;

  // Null on a single node.
  virtual SharedCounters* shared() { return nullptr; }

  // The rest is for the thread that writes the ledger, which keeps the two in step.

  // Gives back what was taken, and adds each claim's charge for a call that ended at `ended`.
  virtual void settle(std::span<Claim> claims, Time ended, Time now) = 0;
  virtual void peek(std::span<Claim> claims, Time now) = 0;
  // `rebuilt` counts the ledger through that sequence, and was read after the claim. It is ignored
  // if later entries are counted, or levels have been forgotten since.
  virtual void set_level(Claim& claim, const CellState& rebuilt, std::int64_t through,
                         Time now) = 0;
  // Has every quota read its level from the ledger again.
  virtual void forget_quotas() = 0;

  // The rates' levels. Taking one also drops idle cells.
  virtual std::string checkpoint(Time now) = 0;
  virtual void restore(std::string_view checkpoint) = 0;
};

}  // namespace weir
