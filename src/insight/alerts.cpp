#include "insight/alerts.h"

#include <fmt/core.h>
#include <fmt/ranges.h>

#include "core/crypto.h"
#include "core/json.h"
#include "core/log.h"
#include "insight/pace.h"
#include "insight/webhooks.h"
#include "limits/limit_json.h"

namespace weir {
namespace {

// Earlier than this, one busy minute says little about the rest of the window.
constexpr std::int64_t kPaceWatchedFromPercent = 25;
constexpr std::size_t kIdBytes = 12;

std::string alert_id(std::string_view occasion) {
  return "alert_" + to_hex(bytes_of(sha256(occasion)).substr(0, kIdBytes));
}

bool was_raised(Database& db, std::string_view occasion) {
  return db.query("SELECT 1 FROM alerts WHERE id = ?", alert_id(occasion)).next();
}

std::string occasion_of(const QuotaNews& news, std::string_view type, int threshold) {
  const Limit& limit = news.limit;
  // A lifetime quota has one window, so each new allowance starts its alerts afresh.
  const std::int64_t round =
      news.window.end == kNever ? news.allowance : news.window.start.time_since_epoch().count();
  return fmt::format("{} {} {} {} {} {} {} {}", news.party.counted_by(limit), name_of(limit.unit),
                     limit.per.text(), name_of(limit.mode), round, type, threshold,
                     fmt::join(limit.models, " "));
}

}  // namespace

void Alerts::on_progress(Transaction& transaction, const QuotaNews& news) {
  if (news.limit.mode == Mode::shadow) return;
  for (const int threshold : news.party.terms->warn_at) {
    if (news.percent < threshold) break;
    raise(transaction.db, news, {"threshold", threshold, fmt::format("is {}% used", news.percent)});
  }
  if (news.percent >= 100) {
    on_exhausted(transaction, news);
  } else if (news.percent >= kPaceWatchedFromPercent && news.window.end != kNever &&
             news.limit.algorithm == Algorithm::fixed_window) {
    watch_pace(transaction.db, news);
  }
}

void Alerts::on_exhausted(Transaction& transaction, const QuotaNews& news) {
  raise(transaction.db, news, {"exhausted", 0, "is spent"});
}

void Alerts::watch_pace(Database& db, const QuotaNews& news) {
  const Pace pace{news.limit, news.window, news.now};
  const std::optional<Time> spent_at = pace.spends(
      news.allowance - news.used,
      ledger_.usage(db, news.party.counted_by(news.limit), pace.from(), news.window.end));
  if (!spent_at) return;
  raise(db, news,
        {"burn_rate", 0,
         "will be spent by about " + format_time(*spent_at) + " at its present pace"});
}

void Alerts::raise(Database& db, const QuotaNews& news, const Alert& alert) {
  const std::string occasion = occasion_of(news, alert.type, alert.threshold);
  if (was_raised(db, occasion)) return;

  const Limit& limit = news.limit;
  const std::string owner = news.party.id == kGateway ? "" : accounts_.name_of(news.party.id);
  const Session* session = limit.per_session ? news.party.session.get() : nullptr;
  const std::string where = session == nullptr ? "" : ", in " + session->text() + ",";
  const std::string message =
      fmt::format("The quota of {} for the {}{}{}{} {}: {} of {}.", limit.text(),
                  name_of(news.party.scope), owner.empty() ? "" : " ", owner, where, alert.finding,
                  limit.amount_text(news.used), limit.amount_text(news.allowance));
  json::object body{{"type", alert.type},
                    {"scope", name_of(limit.scope_under(news.party.scope))},
                    {"owner", text_or_null(owner)},
                    {"unit", name_of(limit.unit)},
                    {"per", limit.per.text()},
                    {"limit", amount_json(limit.limit, limit.unit)},
                    {"used", amount_json(news.used, limit.unit)},
                    {"percent", alert.threshold > 0 ? alert.threshold : news.percent},
                    {"resets_at", time_or_null(news.resets_at)},
                    {"message", message}};
  if (session != nullptr) body["session"] = text_or_null(session->name);
  publish(db, occasion, std::move(body), news.now);
}

void Alerts::publish(Database& db, std::string_view once_for, json::object body, Time now) {
  if (was_raised(db, once_for)) return;
  const std::string id = alert_id(once_for);
  body["id"] = id;
  body["created_at"] = format_time(now);
  Rows inserted = db.query("INSERT INTO alerts (id, body) VALUES (?, ?) RETURNING sequence", id,
                           json_text(body));
  inserted.next();
  queue_for_webhooks(db, config_()->webhooks, inserted.integer(0));
  log::warning("{}", std::string_view{body.at("message").as_string()});
}

}  // namespace weir
