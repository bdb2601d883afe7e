#include "api/alert_routes.h"

#include "accounts/accounts.h"
#include "ledger/refusals.h"

namespace weir::api {
namespace {

constexpr std::int64_t kRowsByDefault = 100;
constexpr std::int64_t kRowsMax = 10'000;

Task<Result<Reply>> list_alerts(Call& call) {
  Fields query = call.query();
  const std::int64_t limit = query.integer("limit", 1, kRowsMax).value_or(kRowsByDefault);
  const std::string_view before = query.text("before");
  if (const Result<> checked = query.check(); !checked) co_return checked.error();
  const auto read = [&](Database& db) -> Result<Reply> {
    std::int64_t end = kAmountMax;
    if (!before.empty()) {
      Rows row = db.query("SELECT sequence FROM alerts WHERE id = ?", before);
      if (!row.next()) return invalid("before", "is not the id of an alert");
      end = row.integer(0);
    }
    Rows rows = db.query("SELECT body FROM alerts WHERE sequence < ? ORDER BY sequence DESC", end);
    json::array data;
    while (std::ssize(data) < limit && rows.next())
      data.push_back(parse_json(rows.text(0)).value());
    const bool has_more = std::ssize(data) == limit && rows.next();
    return json_reply(json::object{{"data", std::move(data)}, {"has_more", has_more}});
  };
  co_return co_await call.services.store.read(read);
}

Task<Result<Reply>> list_refusals(Call& call, Refusals& refusals) {
  Fields query = call.query();
  const std::int64_t limit = query.integer("limit", 1, kRowsMax).value_or(kRowsByDefault);
  const Time from = query.time("from").value_or(kEpoch);
  const Time to = query.time("to").value_or(kNever);
  const std::string_view api_key = query.text("api_key");
  if (const Result<> checked = query.check(); !checked) co_return checked.error();

  const Accounts& accounts = call.services.accounts;
  std::optional<OwnerId> key;
  if (!api_key.empty()) {
    const Result<Caller> caller = accounts.identify(api_key, call.now);
    if (!caller) co_return caller.error();
    key = caller->parties.owners.key;
  }
  const auto counts = co_await refusals.list(key, from, to, limit + 1);
  if (!counts) co_return counts.error();
  json::array data;
  for (const RefusalCount& count : *counts) {
    if (std::ssize(data) == limit) break;
    data.push_back(json::object{
        {"minute", format_time(count.minute)},
        {"api_key", text_or_null(count.key == kNobody ? "" : accounts.name_of(count.key))},
        {"model", text_or_null(count.model)},
        {"cause", count.cause},
        {"count", count.count}});
  }
  co_return json_reply(
      json::object{{"data", std::move(data)}, {"has_more", std::ssize(*counts) > limit}});
}

}  // namespace

void add_alert_routes(Router& router, Refusals& refusals) {
  router.add("GET", "/alerts", Role::read_only, list_alerts);
  router.add("GET", "/refusals", Role::read_only,
             [&](Call& call) { return list_refusals(call, refusals); });
}

}  // namespace weir::api
