#include "cli/redis_watch.h"

#include <fmt/core.h>
#include <xxhash.h>

#include "limits/claim.h"

namespace weir {
namespace {

constexpr Micros kWatchInterval = std::chrono::milliseconds{100};
constexpr int kWatchesPerSecond = 10;
constexpr int kWatchesPerMinute = 600;
// Longer than a dead node stays in the database's list.
constexpr auto kMeetingWait = std::chrono::seconds{8};

// Equal for configs that give every owner the same quotas.
std::uint64_t quota_fingerprint(const Config& config) {
  const Calendar usual{config.zone};
  std::string text = fmt::format("{} {}\n", fingerprint_of(config.limits, usual),
                                 fingerprint_of(config.default_customer_limits, usual));
  for (const auto& [name, plan] : config.plans) {
    const Calendar calendar{plan.zone.value_or(config.zone)};
    text += fmt::format("{} {}\n", name, fingerprint_of(plan.limits, calendar));
  }
  return XXH3_64bits(text.data(), text.size());
}

json::object outage_alert(const SharedCounters::Health& health, bool admits_quotas) {
  return {{"type", "redis_away"},
          {"message", fmt::format("Redis is away ({}). Each node admits 1/{} of each rate, and {}.",
                                  health.problem, health.nodes,
                                  admits_quotas ? "checks hard quotas against the ledger"
                                                : "refuses calls under a hard quota")}};
}

}  // namespace

RedisWatch::RedisWatch(SharedCounters& counters, Store& store, Alerts& alerts, const Clock& clock,
                       ConfigSource config, std::function<Task<Result<>>()> on_return)
    : counters_{counters},
      store_{store},
      alerts_{alerts},
      clock_{clock},
      config_{std::move(config)},
      on_return_{std::move(on_return)} {}

Task<> RedisWatch::run() {
  std::int64_t rebuilds = 0;
  for (std::int64_t watch = 0;; ++watch) {
    const Time now = clock_.now();
    if (watch % kWatchesPerSecond == 0) counters_.tidy(quota_fingerprint(*config_()), now);
    if (watch % kWatchesPerMinute == 0) counters_.checkpoint(now);
    // The Bookkeeper makes the check in any batch.
    const std::int64_t earlier = std::exchange(rebuilds, counters_.health().rebuilds);
    if (counters_.needs_check() || earlier != rebuilds) co_await on_return_();
    co_await report_change();
    co_await sleep_for(kWatchInterval);
  }
}

Task<> RedisWatch::report_change() {
  const SharedCounters::Health health = counters_.health();
  const bool is_away = health.state == SharedCounters::State::away;
  if (health.state == SharedCounters::State::recovering || is_away == is_reported_away_) co_return;
  json::object body{{"type", "redis_back"}, {"message", "Redis is back, and limits are exact."}};
  if (is_away) body = outage_alert(health, config_()->redis->admits_in_outage);
  const auto publish = [&](Transaction& transaction) {
    const Time now = clock_.now();
    // Every node notices, so each kind is raised once a minute.
    const Time minute = std::chrono::floor<std::chrono::minutes>(now);
    alerts_.publish(transaction.db, fmt::format("redis {} {}", is_away, format_time(minute)), body,
                    now);
  };
  const Result<> published = co_await store_.append(publish);
  if (published) is_reported_away_ = is_away;
}

// Addresses cannot tell: one Redis has many, and `localhost` is another on each machine.
Task<> meet_other_nodes(SharedCounters& counters, Store& store) {
  const auto deadline = std::chrono::steady_clock::now() + kMeetingWait;
  const auto nothing = [](Transaction& /*transaction*/) {};
  while (store.live_nodes() > 1 && !store.leads() && counters.health().nodes == 1) {
    if (std::chrono::steady_clock::now() > deadline) {
      throw StorageError{
          "other nodes use this database but not this Redis, so each would enforce every limit on "
          "its own. Give all nodes the same redis_url, or stop the others"};
    }
    // Redis's count of nodes is taken once a batch has checked it against the ledger.
    const Result<> checked = co_await store.append(nothing);
    if (!checked || counters.state() == SharedCounters::State::away) co_return;
    co_await sleep_for(kWatchInterval);
  }
}

}  // namespace weir
