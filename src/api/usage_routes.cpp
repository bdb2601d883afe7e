#include "api/usage_routes.h"

#include <array>

#include "accounts/accounts.h"
#include "accounts/directory.h"
#include "core/text.h"
#include "gateway/call_headers.h"
#include "gateway/limit_headers.h"
#include "limits/limit_json.h"
#include "quota/quota.h"
#include "quota/standing.h"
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

// The customer and session whose limits to show: from the query, else as a call would name them.
Result<CallHeaders> read_names(Call& call) {
  Fields query = call.query();
  const std::string_view customer = query.text("customer");
  const std::string_view session = query.text("session");
  if (const Result<> viewed = view_as_named_key(call, query); !viewed) return viewed.error();
  if (const Result<> checked = query.check(); !checked) return checked.error();
  auto asked = read_call_headers(call.exchange.headers(), call.services.config()->customer_header);
  if (asked && !customer.empty()) asked->customer = customer;
  if (asked && !session.empty()) asked->session = session;
  return asked;
}

Task<Result<Reply>> show_usage(Call& call, Quota& quota) {
  const Result<CallHeaders> asked = read_names(call);
  if (!asked) co_return asked.error();
  if (!asked->customer.empty()) {
    const Result<Naming> added = call.services.accounts.directory().add_customer(
        call.caller, asked->customer, call.now, Purpose::read);
    if (!added) co_return added.error();
  }
  Hold hold{quota.bookkeeper(), call.caller.parties, "", asked->session};
  if (const Result<> read = co_await quota.read(hold, true); !read) co_return read.error();

  json::array rows;
  const Standings standings = standings_of(hold.claims, hold.parties, call.now);
  for (const Standing& standing : standings) {
    json::object row = standing_json(standing);
    const Limit& limit = *standing.limit;
    if (limit.mode == Mode::shadow) {
      const Window window = standing.party->terms->calendar.window(limit.per, call.now);
      const Result<std::int64_t> count = co_await quota.refusals().total(
          hold.parties.owners.key, window.start, shadow_cause(standing.party->scope, limit));
      if (!count) co_return count.error();
      row["would_refuse"] = *count;
    }
    rows.push_back(std::move(row));
  }
  Reply reply = json_reply(json::object{{"plan", text_or_null(call.caller.plan)},
                                        {"expires_at", time_or_null(call.caller.expires_at)},
                                        {"limits", std::move(rows)}});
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

Task<Result<Reply>> with_limit_headers(Call& call, Quota& quota, Task<Result<Reply>> handler) {
  Result<Reply> reply = co_await handler;
  const Result<CallHeaders> asked = read_call_headers(call.exchange.headers(), "");
  Hold hold{quota.bookkeeper(), call.caller.parties, "", asked ? asked->session : ""};
  const Result<> read = co_await quota.read(hold, true);
  if (reply && read) add_limit_headers(reply->headers, hold, call.now);
  co_return reply;
}

}  // namespace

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

void add_usage_routes(Router& router, Quota& quota, const Models& models) {
  router.add("GET", "/v1/usage", Role::caller, [&](Call& call) { return show_usage(call, quota); });
  router.add("GET", "/v1/usage/history", Role::caller,
             [&](Call& call) { return with_limit_headers(call, quota, usage_history(call)); });
  for (const char* path : {"/v1/models", "/models", "/v1/models/{id}", "/models/{id}"}) {
    router.add("GET", path, Role::caller, [&](Call& call) {
      return with_limit_headers(call, quota, show_models(call, models));
    });
  }
}

}  // namespace weir::api
