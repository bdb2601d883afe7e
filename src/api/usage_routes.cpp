#include "api/usage_routes.h"

#include <array>

#include "accounts/accounts.h"
#include "accounts/directory.h"
#include "api/incident_routes.h"
#include "core/text.h"
#include "gateway/call_headers.h"
#include "gateway/limit_headers.h"
#include "insight/pace.h"
#include "limits/limit_json.h"
#include "quota/quota.h"
#include "routing/models.h"

namespace weir::api {
namespace {

json::object standing_json(const Standing& standing) {
  constexpr std::array<std::string_view, 3> kStates{"ok", "warning", "exhausted"};
  const Limit& limit = *standing.limit;
  json::object row{{"scope", name_of(standing.party->scope)}};
  for (const auto& [name, value] : limit_json(limit)) row[name] = value;
  if (limit.per_session) {
    row["session"] = text_or_null(standing.party->session->name);
    row["set_by"] = name_of(standing.party->scope);
  }
  row.emplace("per", nullptr);
  row.emplace("mode", name_of(limit.mode));
  row["granted"] = amount_json(standing.granted, limit.unit);
  row["used"] = amount_json(standing.used, limit.unit);
  row["held"] = amount_json(standing.held, limit.unit);
  row["remaining"] = amount_json(standing.remaining(), limit.unit);
  row["resets_at"] =
      standing.resets_at == kNever ? json::value() : json::value(standing.reset_text());
  row["state"] = kStates.at(static_cast<std::size_t>(standing.state()));
  return row;
}

// What a limit's row takes from the database.
Task<Result<>> add_records(Call& call, Quota& quota, const Standing& standing, bool forecast,
                           json::object& row) {
  const Limit& limit = *standing.limit;
  const Window window = standing.party->terms->calendar.window(limit.per, call.now);
  if (limit.mode == Mode::shadow) {
    const Result<std::int64_t> count = co_await quota.refusals().total(
        call.caller.parties.owners.key, window.start, shadow_cause(standing.party->scope, limit));
    if (!count) co_return count.error();
    row["would_refuse"] = *count;
  }
  if (!forecast) co_return Result<>{};
  row["exhausts_at"] = nullptr;
  const std::int64_t left = standing.allowance() - standing.used;
  if (limit.is_quota() && limit.algorithm == Algorithm::fixed_window && standing.used > 0 &&
      left > 0) {
    const Pace pace{limit, window, call.now};
    const auto recent = co_await call.services.ledger.usage(standing.party->counted_by(limit),
                                                            pace.from(), window.end);
    if (!recent) co_return recent.error();
    row["exhausts_at"] = time_or_null(pace.spends(left, *recent).value_or(kNever));
  }
  co_return Result<>{};
}

Task<Result<Reply>> show_usage(Call& call, Quota& quota) {
  Fields query = call.query();
  const bool forecast = query.flag("forecast").value_or(false);
  const Result<std::string> session = choose_view(call, query);
  if (!session) co_return session.error();
  Hold hold{quota.bookkeeper(), call.caller.parties, "", *session};
  if (const Result<> read = co_await quota.read(hold, true); !read) co_return read.error();

  const Standings standings = standings_of(hold.claims, hold.parties, call.now);
  json::object usage = usage_json(call.caller, standings);
  for (std::size_t i = 0; i < standings.size(); ++i) {
    json::object& row = usage["limits"].as_array()[i].as_object();
    const Result<> added = co_await add_records(call, quota, standings[i], forecast, row);
    if (!added) co_return added.error();
  }
  json::array receipts = co_await receipts_of(call);
  usage["receipts"] = std::move(receipts);
  Reply reply = json_reply(usage);
  add_limit_headers(reply.headers, hold, call.now);
  co_return reply;
}

json::object model_json(std::string_view name) {
  constexpr std::int64_t kCreated = 1677610602;  // Clients require one; this is LiteLLM's.
  return {{"id", name},
          {"object", "model"},
          {"created", kCreated},
          {"owned_by", name == "demo" ? "weir-demo" : "weir"},
          // The same again, as Anthropic's clients read it.
          {"type", "model"},
          {"display_name", name},
          {"created_at", format_time(Time{std::chrono::seconds{kCreated}})}};
}

Task<Result<Reply>> show_models(Call& call, const Models& models) {
  const auto catalogue = co_await models.full_catalogue();
  if (!call.segment.empty()) {
    if (catalogue->lists(call.segment) && call.caller.may_use(call.segment)) {
      co_return json_reply(model_json(call.segment));
    }
    co_return model_not_found(valid_utf8(call.segment));
  }
  json::array data;
  for (const std::string_view name : catalogue->names()) {
    if (call.caller.may_use(name)) data.push_back(model_json(name));
  }
  co_return json_reply(
      json::object{{"object", "list"}, {"data", std::move(data)}, {"has_more", false}});
}

}  // namespace

Task<Result<Reply>> with_limit_headers(Call& call, Quota& quota, Task<Result<Reply>> handler) {
  Result<Reply> reply = co_await handler;
  const Result<CallHeaders> asked = read_call_headers(call.exchange.headers(), "");
  Hold hold{quota.bookkeeper(), call.caller.parties, "", asked ? asked->session : ""};
  const Result<> read = co_await quota.read(hold, true);
  if (reply && read) add_limit_headers(reply->headers, hold, call.now);
  co_return reply;
}

Result<Caller> authenticate_reader(const Accounts& accounts, std::string_view secret, Time now) {
  Result<Caller> caller = accounts.authenticate(secret, now);
  if (caller) return caller;
  caller = accounts.directory().authenticate(secret, now, Purpose::read);
  if (caller) caller->role = Role::caller;
  return caller;
}

Result<> view_as_named_key(Call& call, Fields& query) {
  const std::string_view named = query.text("key");
  if (named.empty()) return {};
  Result<Caller> holder = call.services.accounts.identify(named, call.now);
  const bool is_own = holder && holder->parties.owners.key == call.caller.parties.owners.key;
  if (!is_own && !call.caller.acts_as(Role::read_only)) {
    return Error{Cause::forbidden, "This key may only read its own usage"};
  }
  if (!holder) return holder.error();
  call.caller = std::move(*holder);
  return {};
}

// The customer and session come from the query, else as a call would name them.
Result<std::string> choose_view(Call& call, Fields& query) {
  std::string_view customer = query.text("customer");
  const std::string_view session = query.text("session");
  if (const Result<> viewed = view_as_named_key(call, query); !viewed) return viewed.error();
  if (const Result<> checked = query.check(); !checked) return checked.error();
  const auto asked =
      read_call_headers(call.exchange.headers(), call.services.config()->customer_header);
  if (!asked) return asked.error();
  if (customer.empty()) customer = asked->customer;
  if (!customer.empty()) {
    const Result<Naming> added = call.services.accounts.directory().add_customer(
        call.caller, customer, call.now, Purpose::read);
    if (!added) return added.error();
  }
  return session.empty() ? asked->session : std::string{session};
}

json::object usage_json(const Caller& caller, const Standings& standings) {
  json::array rows;
  for (const Standing& standing : standings) rows.push_back(standing_json(standing));
  return {{"plan", text_or_null(caller.plan)},
          {"expires_at", time_or_null(caller.expires_at)},
          {"limits", std::move(rows)}};
}

void add_usage_routes(Router& router, Quota& quota, const Models& models) {
  router.add("GET", "/v1/usage", Role::caller, [&](Call& call) { return show_usage(call, quota); });
  router.add("GET", "/v1/usage/stream", Role::caller, usage_stream(quota));
  router.add("GET", "/v1/usage/history", Role::caller,
             [&](Call& call) { return with_limit_headers(call, quota, usage_history(call)); });
  for (const char* path : {"/v1/models", "/models", "/v1/models/{id}", "/models/{id}"}) {
    router.add("GET", path, Role::caller, [&](Call& call) {
      return with_limit_headers(call, quota, show_models(call, models));
    });
  }
}

}  // namespace weir::api
