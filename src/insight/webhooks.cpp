#include "insight/webhooks.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include "core/crypto.h"
#include "core/json.h"
#include "core/log.h"
#include "http/client.h"

namespace weir {
namespace {

constexpr Micros kReceiverTimeout = std::chrono::seconds{15};
constexpr std::int64_t kBackoffDoublings = 12;  // From a second to about an hour.
constexpr std::int64_t kAttemptsMax = 80;       // About three days.
constexpr int kGone = 410;

std::string name_of(const WebhookConfig& webhook) { return to_hex(bytes_of(sha256(webhook.url))); }

std::string payload(WebhookConfig::Format format, const json::object& alert) {
  if (format == WebhookConfig::Format::standard) {
    return json_text(json::object{{"type", fmt::format("quota.{}", text_in(alert, "type"))},
                                  {"timestamp", text_in(alert, "created_at")},
                                  {"data", alert}});
  }
  // An owner's name must not become a mention or a link.
  const std::string text = absl::StrReplaceAll(std::string{text_in(alert, "message")},
                                               {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}});
  return json_text(json::object{{"text", text}, {"mrkdwn", false}});
}

}  // namespace

void queue_for_webhooks(Database& db, std::span<const WebhookConfig> webhooks, std::int64_t alert) {
  for (const WebhookConfig& webhook : webhooks) {
    db.execute("INSERT INTO outbox VALUES (?, ?, 0, 0) ON CONFLICT DO NOTHING", name_of(webhook),
               alert);
  }
}

std::string webhook_signature(std::string_view secret, std::string_view id, std::int64_t timestamp,
                              std::string_view body) {
  const Digest digest = hmac_sha256(secret, fmt::format("{}.{}.{}", id, timestamp, body));
  return "v1," + absl::Base64Escape({digest.data(), digest.size()});
}

void WebhookSender::send_due(std::span<const WebhookConfig> webhooks) {
  for (const WebhookConfig& webhook : webhooks) {
    const std::string name = name_of(webhook);
    if (draining_.insert(name).second) spawn(drain(webhook, name));
  }
}

Task<> WebhookSender::drain(WebhookConfig webhook, std::string name) {
  const auto find_due = [&](Database& db) -> Result<std::optional<Delivery>> {
    Rows row = db.query(
        "SELECT alert, attempts, body FROM outbox JOIN alerts ON sequence = alert "
        "WHERE webhook = ? AND due_at <= ? ORDER BY alert LIMIT 1",
        name, clock_.now());
    if (!row.next()) return std::optional<Delivery>{};
    return std::optional{Delivery{row.integer(0), row.integer(1), std::string{row.text(2)}}};
  };
  while (store_.leads()) {
    const Result<std::optional<Delivery>> due = co_await store_.read(find_due);
    if (!due || !*due) break;
    const Delivery& delivery = **due;
    const Result<int> status = co_await post(webhook, delivery.body);
    const Result<> noted = co_await conclude(name, delivery, status);
    if (!noted) break;
  }
  draining_.erase(name);
}

Task<Result<int>> WebhookSender::post(const WebhookConfig& webhook, std::string_view alert) const {
  const auto endpoint = http::make_endpoint(webhook.url);
  if (!endpoint) co_return endpoint.error();
  const json::object fields = parse_json(alert).value().as_object();
  const std::string body = payload(webhook.format, fields);
  const std::string_view id = text_in(fields, "id");
  const std::int64_t timestamp = clock_.now().time_since_epoch() / std::chrono::seconds{1};

  http::HeaderLines headers;
  headers.add("content-type", "application/json");
  headers.add("webhook-id", id);
  headers.add("webhook-timestamp", timestamp);
  if (!webhook.secret.empty()) {
    headers.add("webhook-signature", webhook_signature(webhook.secret, id, timestamp, body));
  }
  const std::string_view piece = body;
  const http::ClientRequest request{.endpoint = endpoint->get(),
                                    .headers = &headers,
                                    .body = {&piece, 1},
                                    .read_timeout = kReceiverTimeout};
  const auto call = http::ClientCall::make();
  const Result<> sent = co_await call->send(request);
  if (!sent) co_return sent.error();
  co_return call->status();
}

Task<Result<>> WebhookSender::conclude(const std::string& name, const Delivery& delivery,
                                       Result<int> status) {
  const bool delivered = status && *status >= 200 && *status < 300;
  const bool is_over =
      delivered || (status && *status == kGone) || delivery.attempts + 1 >= kAttemptsMax;
  if (!delivered) {
    log::warning("a webhook did not take an alert ({}); {}",
                 status ? fmt::format("status {}", *status) : status.error().message,
                 is_over ? "giving up" : "it will be sent again");
  }
  const Time due_at =
      clock_.now() + std::chrono::seconds{1 << std::min(delivery.attempts, kBackoffDoublings)};
  return store_.append([&name, &delivery, is_over, due_at](Transaction& transaction) {
    if (is_over) {
      transaction.db.execute("DELETE FROM outbox WHERE webhook = ? AND alert = ?", name,
                             delivery.alert);
    } else {
      transaction.db.execute(
          "UPDATE outbox SET attempts = attempts + 1, due_at = ? WHERE webhook = ? AND alert = ?",
          due_at, name, delivery.alert);
    }
  });
}

}  // namespace weir
