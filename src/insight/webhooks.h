#pragma once

#include <set>
#include <span>
#include <string>

#include "config/config.h"
#include "storage/store.h"

namespace weir {

// Puts a stored alert in the outbox of each webhook.
void queue_for_webhooks(Database& db, std::span<const WebhookConfig> webhooks, std::int64_t alert);

// The webhook-signature header of Standard Webhooks.
std::string webhook_signature(std::string_view secret, std::string_view id, std::int64_t timestamp,
                              std::string_view body);

// Delivers the outbox at least once, with backoff. For one loop.
class WebhookSender {
 public:
  WebhookSender(Store& store, const Clock& clock) : store_{store}, clock_{clock} {}

  // Starts on what is due. A slow receiver delays only its own alerts.
  void send_due(std::span<const WebhookConfig> webhooks);

 private:
  struct Delivery {
    std::int64_t alert = 0;
    std::int64_t attempts = 0;
    std::string body;
  };

  Task<> drain(WebhookConfig webhook, std::string name);
  // The receiver's status, or why there is none.
  [[nodiscard]] Task<Result<int>> post(const WebhookConfig& webhook, std::string_view alert) const;
  Task<Result<>> conclude(const std::string& name, const Delivery& delivery, Result<int> status);

  Store& store_;
  const Clock& clock_;
  std::set<std::string> draining_;
};

}  // namespace weir
