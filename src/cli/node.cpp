#include "cli/node.h"

#include "api/alert_routes.h"
#include "api/explain_routes.h"
#include "api/incident_routes.h"
#include "api/meter_routes.h"
#include "api/monitor_routes.h"
#include "api/reconcile_routes.h"
#include "api/simulate_routes.h"
#include "api/usage_routes.h"
#include "core/wary_clock.h"
#include "counters/memory_counters.h"
#include "http/allotment.h"
#include "http/event_loop.h"
#include "protocols/errors.h"
#include "quota/spool.h"
#include "routing/steering.h"

namespace weir {
namespace {

using namespace std::chrono_literals;

constexpr int kSecondsPerRollup = 60;
constexpr int kSecondsPerResume = 3;

// Parsing a body of the largest size can take several times that size.
int background_threads() {
  constexpr std::int64_t kMemoryPerThread = std::int64_t{768} << 20U;
  return static_cast<int>(
      std::clamp<std::int64_t>(http::usable_memory() / kMemoryPerThread, 1, http::usable_cores()));
}

std::unique_ptr<Counters> open_counters(const Store& store, const Config& config) {
  if (!config.redis) return std::make_unique<MemoryCounters>();
  // By the database's id, so that clusters can share a Redis.
  return SharedCounters::open(*config.redis, std::to_string(store.membership().database)).value();
}

}  // namespace

Node::Node(Store& store, const std::shared_ptr<const Config>& config, std::string_view master_key)
    : store_{store},
      counters_{open_counters(store, *config)},
      clock_{config->redis && config->redis->gives_time ? counters_->shared()->clock()
                                                        : own_clock_},
      steered_by_{config},
      models_{config, router_},
      accounts_{Accounts::load(store, clock_, config, master_key).value()},
      ledger_{store},
      alerts_{ledger_, *accounts_, [this] { return this->config(); }},
      diagnosis_{store, *accounts_, alerts_, clock_},
      quota_{ledger_, *counters_, *accounts_, clock_, alerts_},
      meter_{quota_, store, clock_},
      compensator_{store, *accounts_, quota_, clock_},
      replays_{store, *counters_, clock_},
      stored_responses_{store, quota_, *accounts_, models_, clock_},
      webhooks_{store, clock_},
      background_{background_threads()},
      gateway_{clock_,
               *accounts_,
               quota_,
               models_,
               replays_,
               stored_responses_,
               background_,
               diagnosis_.hash_key(),
               Load{[&store] { return store.lag(); }}},
      api_{{store, ledger_, *accounts_, clock_, [this] { return this->config(); },
            counters_->shared(), [this] { return quota_.admits_calls(); }}} {
  steer(router_, *config, ledger_, store.startup_database(), counters_->shared(), clock_.now());
  api::add_usage_routes(api_.router(), quota_, models_);
  api::add_explain_routes(api_.router(), diagnosis_, quota_);
  api::add_meter_routes(api_.router(), meter_, models_);
  api::add_monitor_routes(api_.router(), monitor_);
  api::add_reconcile_routes(api_.router(), reconciler_);
  api::add_incident_routes(api_.router(), compensator_);
  api::add_alert_routes(api_.router(), quota_.refusals());
  api::add_simulate_routes(api_.router(), models_);
}

Node::~Node() { store_.close(); }

void Node::open_spool(const ServeOptions& options) {
  quota_.open_spool({.file = std::filesystem::path{options.data_directory} / "spool.db",
                     .capacity = options.spool_limit,
                     .on_delivery = StoredResponses::remember_late});
}

std::shared_ptr<const Config> Node::config() const { return models_.catalogue()->config(); }

std::vector<api::StoreState> Node::stores() const {
  api::StoreState counters{"counters", "memory"};
  if (const SharedCounters* shared = counters_->shared()) {
    counters = {"counters", "redis", shared->state() != SharedCounters::State::away};
  }
  const Spool* spool = quota_.spool();
  if (spool == nullptr) return {{"database", "sqlite", store_.healthy()}, counters};
  return {{"database", "postgresql", store_.healthy()},
          counters,
          {"spool", "file", spool->has_room(), spool->backlog()}};
}

Task<> Node::handle(http::Exchange& exchange) {
  if (std::optional<Task<>> call = serve_model_route(gateway_, exchange)) return std::move(*call);
  return api_.handle(exchange);
}

Task<> Node::reject(http::Exchange& exchange, Error error) {
  http::HeaderLines headers;
  headers.add("x-request-id", RequestId::make(clock_.now()).text());
  return send_error(exchange, std::move(error), std::move(headers));
}

Task<Result<>> Node::reconfigure(std::shared_ptr<const Config> config, std::string master_key) {
  if (config->redis != steered_by_->redis || config->database_url != steered_by_->database_url) {
    co_return Error{.message =
                        "database_url and the settings for Redis change only with a restart"};
  }
  const auto catalogue = models_.prepare(config);
  if (!catalogue) co_return catalogue.error();
  // The config may bring back a quota whose counter has missed charges since.
  const auto forget = [this] { counters_->forget_quotas(); };
  const Result<> accepted = co_await accounts_->reconfigure(config, std::move(master_key), forget);
  if (!accepted) co_return accepted;
  steered_by_ = config;
  co_await steer_router();
  models_.replace(*catalogue);
  rediscover_.wake();
  co_return Result<>{};
}

// Also done each minute, which tells budgets of charges that came later than their calls.
Task<Result<>> Node::steer_router() {
  return store_.append([this, config = steered_by_](Transaction& transaction) {
    steer(router_, *config, ledger_, transaction.db, counters_->shared(), clock_.now());
  });
}

void Node::join_cluster() {
  if (SharedCounters* shared = counters_->shared()) {
    http::run_on_new_loop([&] { return meet_other_nodes(*shared, store_); });
  }
}

void Node::start_chores() {
  if (SharedCounters* shared = counters_->shared()) {
    redis_watch_.emplace(
        *shared, store_, alerts_, clock_, [this] { return config(); },
        [this] { return steer_router(); });
    spawn(redis_watch_->run());
    spawn(follow_other_nodes(router_, *shared, clock_));
  }
  if (store_.is_shared()) {
    spawn(quota_.spool()->keep_delivering());
    spawn(keep_up_with_other_nodes());
  }
  spawn(keep_discovering());
  spawn(each_second());
  spawn(each_hour());
  spawn(reconciler_.keep_schedule());
  spawn(diagnosis_.keep_up());
  spawn(stored_responses_.resume());
}

Task<> Node::keep_discovering() {
  while (true) {
    const bool all_answered = co_await models_.discover();
    const Micros pause = all_answered ? 300s : 5s;
    co_await rediscover_.wait_for(pause);
  }
}

Task<> Node::keep_up_with_other_nodes() {
  co_await store_.catch_up();
  std::int64_t led = 0;
  while (true) {
    co_await sleep_for(200ms);
    co_await meter_.release_ended_holds();
    const std::int64_t earlier = std::exchange(led, store_.leads() ? store_.live_nodes() : 0);
    if (led == 0) continue;
    // A node that has gone may have left background calls.
    if (earlier == 0 || led < earlier) spawn(stored_responses_.resume());
    co_await ledger_.follow();
  }
}

// The store logs a failure, and each chore comes round again.
Task<> Node::each_second() {
  for (int second = 1;; ++second) {
    if (store_.leads()) webhooks_.send_due(config()->webhooks);
    co_await sleep_for(1s);
    meter_.expire_holds();
    co_await quota_.refusals().flush();
    if (second % kSecondsPerResume == 0) co_await compensator_.resume_stalled();
    if (second % kSecondsPerRollup != 0) continue;
    co_await ledger_.roll_up();
    co_await steer_router();
  }
}

Task<> Node::each_hour() {
  Time now = clock_.now();
  WaryClock wary{now, std::chrono::steady_clock::now()};
  while (true) {
    if (store_.leads()) co_await forget_old(now);
    co_await sleep_for(1h);
    now = wary.now(clock_.now(), std::chrono::steady_clock::now());
    if (store_.leads()) co_await meter_.forget_old_calls(now);
  }
}

Task<> Node::forget_old(Time now) {
  const std::optional<Micros> retention = config()->retention;
  if (retention) co_await ledger_.delete_entries_before(now - *retention);
  co_await quota_.refusals().forget_old(now, retention);
  co_await replays_.forget_old(now);
  co_await stored_responses_.forget_old(now);
}

Task<> Node::tidy_up() {
  co_await quota_.refusals().flush();
  co_await ledger_.roll_up();
}

}  // namespace weir
