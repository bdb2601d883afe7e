#pragma once

#include "config/router_config.h"
#include "routing/moment.h"

namespace weir {

// Keeps calls away from a deployment that keeps failing, but for one probe each cooldown.
class Breaker {
 public:
  enum class Health : std::uint8_t {
    sound,    // Or due for a probe.
    suspect,  // Only for a call that has nowhere else to go.
    dead,
  };

  [[nodiscard]] Health health(const RouterConfig& config, Instant now) const;
  [[nodiscard]] bool last_failed() const { return failures_ > 0; }
  [[nodiscard]] std::int64_t failures() const { return failures_; }
  [[nodiscard]] Instant next_probe() const { return next_probe_; }

  void note_sent(const RouterConfig& config, Instant now);
  void note_success() { failures_ = 0; }
  void note_failure(const RouterConfig& config, Instant now);

 private:
  std::int64_t failures_ = 0;  // In a row.
  Instant next_probe_;
};

}  // namespace weir
