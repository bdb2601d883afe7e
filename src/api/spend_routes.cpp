#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "accounts/accounts.h"
#include "api/answer.h"
#include "api/routes.h"
#include "api/usage_routes.h"
#include "core/background.h"
#include "ledger/ledger.h"
#include "ledger/search.h"
#include "limits/limit_json.h"

namespace weir::api {
namespace {

// LiteLLM's names, in the order of Protocol.
std::string_view call_type(const Entry& entry) {
  constexpr std::array<std::string_view, 5> kNames{"acompletion", "atext_completion", "aembedding",
                                                   "aresponses", "anthropic_messages"};
  if (entry.outcome == Outcome::compensation) return "compensation";
  return entry.deployment.empty() ? "metered" : kNames.at(static_cast<std::size_t>(entry.protocol));
}

using std::chrono::days;

constexpr std::int64_t kUnpagedLogsMax = 100'000;

json::object spend_row(const Entry& entry, const EntryPage& page, const Accounts& accounts) {
  const auto name = [&](OwnerId owner) { return text_or_null(accounts.name_of(owner)); };
  json::array grants;
  for (const auto& [grant, amount] : entry.grants) {
    grants.push_back(json::object{{"id", name(grant)},
                                  {"amount", amount_json(amount, accounts.unit_of(grant))}});
  }
  const auto amended = page.amended.find(entry.amends);
  const TokenUsage& usage = entry.usage;
  const bool by_master_key = entry.owners.key == kNobody && !is_one_owners(entry.outcome);
  return {{"request_id", entry.id.text()},
          {"call_type", call_type(entry)},
          {"api_key", by_master_key ? "master_key" : name(entry.owners.key)},
          {"spend", to_dollars(entry.cost)},
          {"prompt_tokens", usage.input},
          {"completion_tokens", usage.output},
          {"total_tokens", usage.input + usage.output},
          {"startTime", format_time(entry.id.time)},
          {"endTime", format_time(entry.id.time + entry.duration)},
          {"request_duration_ms",
           std::chrono::round<std::chrono::milliseconds>(entry.duration).count()},
          {"model", entry.model},
          {"model_group", entry.model},
          {"model_id", text_or_null(entry.deployment)},
          {"user", name(entry.owners.user)},
          {"team_id", name(entry.owners.team)},
          {"end_user", text_or_null(entry.customer)},
          {"session_id", text_or_null(entry.session)},
          {"agent_id", text_or_null(entry.agent)},
          {"status", entry.outcome == Outcome::provider_error ? "failure" : "success"},
          {"metadata", json::object{{"estimated", entry.estimated}}},
          {"outcome", name_of(entry.outcome)},
          {"estimated", entry.estimated},
          {"reason", text_or_null(entry.reason)},
          {"amends", text_or_null(amended == page.amended.end() ? "" : amended->second.text())},
          {"plan", text_or_null(entry.plan)},
          {"price", text_or_null(entry.price)},
          {"operator_cost", to_dollars(entry.operator_cost)},
          {"provider_id", text_or_null(entry.provider_id)},
          {"cached_tokens", usage.cached},
          {"cache_write_tokens", usage.cache_write},
          {"audio_input_tokens", usage.audio_input},
          {"reasoning_tokens", usage.reasoning},
          {"audio_output_tokens", usage.audio_output},
          {"grants", std::move(grants)}};
}

std::optional<Nanodollars> read_dollars(Fields& query, std::string_view name) {
  if (query.value(name) == nullptr) return std::nullopt;
  const auto amount = parse_decimal(query.text(name), 9);
  if (!amount) query.fail(name, "must be an amount in dollars");
  return amount;
}

// A key that is not an operator's sees its own entries, whatever it asks for.
Result<Owners> read_owners(Call& call, Fields& query, Database& db) {
  Owners owners{.user = filter_id(db, Kind::user, query.text("user_id")).value_or(kNobody),
                .team = filter_id(db, Kind::team, query.text("team_id")).value_or(kNobody)};
  const std::string_view named = query.text("api_key");
  if (!named.empty() && named != "master_key") {
    const Result<Caller> holder = call.services.accounts.identify(named, call.now);
    owners.key = holder ? holder->parties.owners.key : kUnknownOwner;
  }
  if (const std::string_view alias = query.text("key_alias"); !alias.empty()) {
    const Result<Record> key = record_by_alias(db, Kind::key, alias);
    owners.key = key && (named.empty() || owners.key == key->id) ? key->id : kUnknownOwner;
  }
  if (call.caller.acts_as(Role::read_only)) return owners;
  const OwnerId own = call.caller.parties.owners.key;
  if (owners.key != own && (query.value("api_key") != nullptr || owners.key != kNobody)) {
    return Error{Cause::forbidden, "This key may only read its own spend"};
  }
  owners.key = own;
  return owners;
}

// The filters of both routes. Checks the query.
Task<Result<EntrySearch>> read_search(Call& call, Fields& query) {
  EntrySearch search;
  search.customer = query.text("end_user");
  search.model = query.text("model");
  search.deployment = query.text("model_id");
  search.request_id = query.text("request_id");
  const std::string_view status = query.choice("status_filter", {"success", "failure"});
  if (!status.empty()) search.failed = status == "failure";
  if (call.parameters.contains("error_code")) {
    query.fail("error_code",
               "is not supported, since a row keeps no status code; use status_filter=failure");
  }
  search.with_compensation = query.flag("compensation").value_or(true);
  search.min_cost = read_dollars(query, "min_spend");
  search.max_cost = read_dollars(query, "max_spend");
  search.from = query.time("start_date").value_or(kEpoch);
  if (const auto end = query.time("end_date")) {
    const bool is_date = query.text("end_date").find(':') == std::string_view::npos;
    search.to = std::min(*end + (is_date ? Micros{days{1}} : Micros{1}), kNever);
  }
  const auto read = [&](Database& db) { return read_owners(call, query, db); };
  const Result<Owners> owners = co_await call.services.store.read(read);
  if (!owners) co_return owners.error();
  if (const Result<> checked = query.check(); !checked) co_return checked.error();
  search.owners = *owners;
  search.master_key = owners->key == kNobody && !query.text("api_key").empty();
  co_return search;
}

struct Day {
  Nanodollars spend = 0;
  std::map<std::string, Nanodollars> models;
  std::map<OwnerId, Nanodollars> users;
  std::map<OwnerId, Nanodollars> keys;
};
using Days = std::map<std::chrono::sys_days, Day>;

void add_to_day(Days& all, Time time, const std::string& model, const Owners& owners,
                Nanodollars cost) {
  Day& day = all[std::chrono::floor<days>(time)];
  add_money_to(day.spend, cost);
  add_money_to(day.models[model], cost);
  if (owners.user != kNobody) add_money_to(day.users[owners.user], cost);
  if (owners.key != kNobody) add_money_to(day.keys[owners.key], cost);
}

Days days_of(const std::vector<Entry>& entries, const std::vector<Rollup>& rollups) {
  Days all;
  for (const Rollup& rollup : rollups)
    add_to_day(all, rollup.bucket, rollup.model, {}, rollup.totals.cost);
  for (const Entry& entry : entries)
    add_to_day(all, entry.id.time, entry.model, entry.owners, entry.cost);
  return all;
}

// `sums` are the gateway's for the search, and show where its entries lie. Empty if there are too
// many.
std::optional<Days> read_gateway_days(Database& db, const EntrySearch& search,
                                      const std::vector<Rollup>& sums) {
  Days all;
  if (sums.empty()) return all;
  const std::int64_t first = std::ranges::min(sums, {}, &Rollup::first_sequence).first_sequence;
  const std::int64_t last = std::ranges::max(sums, {}, &Rollup::last_sequence).last_sequence;
  Rows rows = db.query(
      "SELECT admitted_at, model, key_id, user_id, cost FROM entries WHERE sequence BETWEEN ? AND "
      "? AND admitted_at >= ? AND admitted_at < ? AND outcome < ? LIMIT ?",
      first, last, search.from, search.to, static_cast<std::int64_t>(Outcome::compensation),
      kUnpagedLogsMax + 1);
  std::int64_t count = 0;
  for (; rows.next(); ++count) {
    add_to_day(all, rows.time(0), std::string{rows.text(1)},
               {.key = rows.integer(2), .user = rows.integer(3)}, rows.integer(4));
  }
  if (count > kUnpagedLogsMax) return std::nullopt;
  return all;
}

std::string summary_text(const Days& all, bool by_owner, const Accounts& accounts) {
  json::array rows;
  for (const auto& [date, day] : all) {
    json::object row{{"startTime", absl::FormatCivilTime(Calendar{}.day_of(date))},
                     {"spend", to_dollars(day.spend)},
                     {"models", json::object()},
                     {"users", by_owner ? json::value(json::object()) : json::value()}};
    for (const auto& [model, cost] : day.models)
      row["models"].as_object()[model] = to_dollars(cost);
    for (const auto& [user, cost] : day.users) {
      row["users"].as_object()[accounts.name_of(user)] = to_dollars(cost);
    }
    for (const auto& [key, cost] : day.keys) row[accounts.name_of(key)] = to_dollars(cost);
    rows.push_back(std::move(row));
  }
  return json_text(std::move(rows));
}

// A row at a time, since the text is a fraction of the size of the objects.
std::string rows_text(const EntryPage& page, const Accounts& accounts) {
  std::string text = "[";
  for (const Entry& entry : page.entries) {
    text.append(text.size() > 1 ? "," : "").append(json_text(spend_row(entry, page, accounts)));
  }
  text += ']';
  return text;
}

// The owner whose sums answer the search, if it asks for nothing finer.
std::optional<OwnerId> summed_owner(const EntrySearch& search) {
  const auto [key, user, team, customer] = search.owners;
  const bool one_owner = std::ranges::count(std::array{key, user, team}, kNobody) >= 2;
  const bool whole_buckets =
      bucket_of(search.from) == search.from && bucket_of(search.to) == search.to;
  const bool finer =
      !(search.customer + search.model + search.deployment + search.request_id).empty() ||
      search.master_key || search.failed || search.min_cost || search.max_cost;
  if (!one_owner || !whole_buckets || finer) return std::nullopt;
  return std::max({kGateway, key, user, team});
}

// The usual summary and the longest, so it does not read whole entries as a search does.
Task<Result<Reply>> gateway_summary(Call& call, const EntrySearch& search) {
  const Result<std::vector<Rollup>> sums =
      co_await call.services.ledger.usage(kGateway, search.from, search.to);
  if (!sums) co_return sums.error();
  const auto read = [&](Database& db) -> Result<Reply> {
    const std::optional<Days> by_owner = read_gateway_days(db, search, *sums);
    const Accounts& accounts = call.services.accounts;
    return text_reply("application/json", by_owner
                                              ? summary_text(*by_owner, true, accounts)
                                              : summary_text(days_of({}, *sums), false, accounts));
  };
  co_return co_await call.services.store.read(read);
}

Task<Result<Reply>> all_logs(Call& call) {
  Fields query = call.query();
  const bool summarize = query.flag("summarize").value_or(true) &&
                         call.parameters.contains("start_date") &&
                         call.parameters.contains("end_date");
  Result<EntrySearch> search = co_await read_search(call, query);
  if (!search) co_return search.error();
  const std::optional<OwnerId> owner = summed_owner(*search);
  if (summarize && owner == kGateway) co_return co_await gateway_summary(call, *search);
  search->limit = kUnpagedLogsMax + 1;
  Result<EntryPage> page = co_await search_entries(call.services.ledger, *search);
  if (!page) co_return page.error();

  const bool complete = std::ssize(page->entries) <= kUnpagedLogsMax;
  Result<std::vector<Rollup>> sums;
  if (!complete) {
    if (!summarize || !owner) {
      co_return Error{
          Cause::invalid_request,
          fmt::format("More than {} rows match; narrow start_date and end_date, or page "
                      "through /spend/logs/v2",
                      kUnpagedLogsMax)};
    }
    page->entries.clear();
    const Window span{search->from, search->to};
    if (search->with_compensation) {
      sums = co_await call.services.ledger.usage(*owner, span.start, span.end);
    } else {
      sums = co_await use_as_it_was(call.services.ledger, *owner, span);
    }
    if (!sums) co_return sums.error();
  }
  std::string text;
  Job render = [&] {
    const EntryPage found = std::move(*page);
    text = summarize ? summary_text(days_of(found.entries, *sums), complete, call.services.accounts)
                     : rows_text(found, call.services.accounts);
  };
  co_await call.background.run(std::move(render));
  co_return text_reply("application/json", std::move(text));
}

Task<Result<Reply>> paged_logs(Call& call) {
  using enum EntrySearch::Order;
  Fields query = call.query();
  const Page page = Page::read(query, "page_size", 50, 1000);
  const std::string_view order = query.choice(
      "sort_by", {"startTime", "endTime", "spend", "total_tokens", "request_duration_ms"});
  const bool descending = query.choice("sort_order", {"asc", "desc"}) != "asc";
  const bool counted = query.flag("count").value_or(true);
  Result<EntrySearch> search = co_await read_search(call, query);
  if (!search) co_return search.error();
  if (order == "spend") search->order = cost;
  if (order == "total_tokens") search->order = tokens;
  if (order == "request_duration_ms") search->order = duration;
  search->descending = descending;
  search->offset = page.offset();
  search->limit = page.size + 1;
  search->count_all = counted;
  Result<EntryPage> found = co_await search_entries(call.services.ledger, *search);
  if (!found) co_return found.error();
  const bool has_more = std::ssize(found->entries) > page.size;
  if (has_more) found->entries.pop_back();
  Reply reply;
  Job render = [&] {
    json::array rows;
    for (const Entry& entry : found->entries)
      rows.push_back(spend_row(entry, *found, call.services.accounts));
    json::object body = page.reply("data", std::move(rows), found->total);
    if (!counted) {
      body["total"] = body["total_pages"] = nullptr;
      body["has_more"] = has_more;
    }
    reply = json_reply(std::move(body));
  };
  co_await call.background.run(std::move(render));
  co_return reply;
}

}  // namespace

void add_spend_routes(Router& router) {
  router.add("GET", "/spend/logs", Role::caller, all_logs);
  router.add("GET", "/spend/logs/v2", Role::caller, paged_logs);
}

}  // namespace weir::api
