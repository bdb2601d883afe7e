#pragma once

#include "api/api.h"
#include "api/node_state.h"
#include "cli/redis_watch.h"
#include "cli/settings.h"
#include "diagnosis/diagnosis.h"
#include "gateway/gateway.h"
#include "http/server.h"
#include "incidents/compensator.h"
#include "insight/alerts.h"
#include "insight/webhooks.h"
#include "quota/meter.h"
#include "reconcile/reconciler.h"
#include "routing/router.h"

namespace weir {

// The parts of one running gateway, wired together.
class Node final : public http::Service {
 public:
  // Throws if the data cannot be read or does not fit the config.
  Node(Store& store, const std::shared_ptr<const Config>& config, std::string_view master_key);
  ~Node() override;

  // For one that will serve on PostgreSQL, before it does. Throws StorageError.
  void open_spool(const ServeOptions& options);

  Task<> handle(http::Exchange& exchange) override;
  Task<> reject(http::Exchange& exchange, Error error) override;

  // Just before serving. Throws StorageError if the other nodes do not share its counters.
  void join_cluster();

  // The rest is for the first loop.
  void start_chores();
  Task<Result<>> reconfigure(std::shared_ptr<const Config> config, std::string master_key);
  // Leaves the next start nothing to replay.
  Task<> tidy_up();

  Accounts& accounts() { return *accounts_; }
  Quota& quota() { return quota_; }

 private:
  [[nodiscard]] std::shared_ptr<const Config> config() const;
  [[nodiscard]] std::vector<api::StoreState> stores() const;
  Task<Result<>> steer_router();
  Task<> keep_discovering();
  Task<> keep_up_with_other_nodes();
  Task<> each_second();
  Task<> each_hour();
  Task<> forget_old(Time now);

  Store& store_;
  std::unique_ptr<Counters> counters_;
  SystemClock own_clock_;
  const Clock& clock_;
  Router router_;
  std::shared_ptr<const Config> steered_by_;
  Models models_;
  std::unique_ptr<Accounts> accounts_;
  Ledger ledger_;
  Alerts alerts_;
  Diagnosis diagnosis_;
  Quota quota_;
  Meter meter_;
  incidents::Compensator compensator_;
  reconcile::Reconciler reconciler_{
      {ledger_, quota_.bookkeeper(), *counters_, *accounts_, models_, alerts_, clock_}};
  Replays replays_;
  StoredResponses stored_responses_;
  WebhookSender webhooks_;
  Background background_;
  Gateway gateway_;
  api::Monitor monitor_{gateway_, [this] { return stores(); }};
  api::Api api_;
  std::optional<RedisWatch> redis_watch_;
  Wakeup rediscover_;
};

}  // namespace weir
