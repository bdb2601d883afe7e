#pragma once

#include <functional>

#include "accounts/accounts.h"
#include "core/json.h"
#include "ledger/ledger.h"
#include "quota/observer.h"

namespace weir {

using ConfigSource = std::function<std::shared_ptr<const Config>()>;

// Raises each alert on a quota once a window, in the transaction of the charge that caused it.
class Alerts final : public QuotaObserver {
 public:
  Alerts(const Ledger& ledger, const Accounts& accounts, ConfigSource config)
      : ledger_{ledger}, accounts_{accounts}, config_{std::move(config)} {}

  void on_progress(Transaction& transaction, const QuotaNews& news) override;
  void on_exhausted(Transaction& transaction, const QuotaNews& news) override;

  // Records an alert of any kind and queues it for the webhooks, unless `once_for` has had one.
  // `body` has at least `type` and `message`.
  void publish(Database& db, std::string_view once_for, json::object body, Time now);

 private:
  struct Alert {
    std::string_view type;
    int threshold = 0;
    std::string finding;  // Reads on from the quota's name.
  };

  void watch_pace(Database& db, const QuotaNews& news);
  void raise(Database& db, const QuotaNews& news, const Alert& alert);

  const Ledger& ledger_;
  const Accounts& accounts_;
  ConfigSource config_;
};

}  // namespace weir
