#include "routing/breaker.h"

namespace weir {
namespace {

// A few failures in a row happen by chance, and must not take a model's only deployment away.
constexpr std::int64_t kFailuresOfTheDead = 20;

}  // namespace

Breaker::Health Breaker::health(const RouterConfig& config, Instant now) const {
  if (failures_ <= config.allowed_fails || now >= next_probe_) return Health::sound;
  return failures_ < kFailuresOfTheDead ? Health::suspect : Health::dead;
}

void Breaker::note_sent(const RouterConfig& config, Instant now) {
  if (failures_ > config.allowed_fails) next_probe_ = now + config.cooldown;
}

void Breaker::note_failure(const RouterConfig& config, Instant now) {
  if (++failures_ > config.allowed_fails) next_probe_ = now + config.cooldown;
}

}  // namespace weir
