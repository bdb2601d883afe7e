#include <fmt/core.h>

#include <map>

#include "accounts/accounts.h"
#include "api/usage_routes.h"
#include "incidents/receipts.h"
#include "ledger/ledger.h"

namespace weir::api {
namespace {

constexpr Micros kSpanMax = std::chrono::days{400};
constexpr Period kHour{Period::Kind::seconds, 3600};
constexpr Period kDay{Period::Kind::days, 1};

using History = std::map<std::pair<Time, std::string>, Totals>;

// A date with no time is a day in the caller's zone, and the end takes the whole of it.
std::optional<Time> read_bound(Fields& query, std::string_view name, const Calendar& calendar) {
  const std::optional<Time> time = query.time(name);
  if (!time || query.text(name).size() > std::string_view{"2000-01-01"}.size()) return time;
  return calendar.start_of(Calendar{}.day_of(*time) + (name == "to" || name == "end_date" ? 1 : 0));
}

// Whichever of a bound's two names the query uses.
std::string_view bound_name(Fields& query, std::string_view name, std::string_view synonym) {
  const bool has_name = query.value(name) != nullptr;
  if (query.value(synonym) == nullptr) return name;
  if (has_name) query.fail(synonym, fmt::format("cannot go with {}", name));
  return synonym;
}

Reply csv_reply(const History& history) {
  std::string text =
      "start,model,requests,input_tokens,cached_tokens,output_tokens,reasoning_tokens,tokens,"
      "usd\r\n";
  for (const auto& [row, totals] : history) {
    text +=
        fmt::format("{},{},{},{},{},{},{},{},{}\r\n", format_time(row.first), csv_cell(row.second),
                    totals.requests, totals.input, totals.cached, totals.output, totals.reasoning,
                    totals.input + totals.output, format_dollars(totals.cost));
  }
  Reply reply = text_reply("text/csv; charset=utf-8", std::move(text));
  reply.headers.add("content-disposition", R"(attachment; filename="usage.csv")");
  return reply;
}

json::array json_rows(const History& history) {
  json::array rows;
  for (const auto& [row, totals] : history) {
    rows.push_back(json::object{{"start", format_time(row.first)},
                                {"model", row.second},
                                {"requests", totals.requests},
                                {"input_tokens", totals.input},
                                {"cached_tokens", totals.cached},
                                {"output_tokens", totals.output},
                                {"reasoning_tokens", totals.reasoning},
                                {"tokens", totals.input + totals.output},
                                {"usd", to_dollars(totals.cost)}});
  }
  return rows;
}

// That of the narrowest owner with a plan, since its days are the ones that the caller lives by.
const Calendar& calendar_of(const Parties& parties) {
  const Party* chosen = &parties.all.back();
  for (const Party& party : parties.all) {
    if (!party.terms->plan.empty()) chosen = &party;
  }
  return chosen->terms->calendar;
}

// Without what compensation took off it, which is not spread over the hours as the use was.
Task<Result<std::vector<Rollup>>> use_as_it_was(Ledger& ledger, OwnerId owner, Window span) {
  Result<std::vector<Rollup>> rollups = co_await ledger.usage(owner, span.start, span.end);
  if (!rollups) co_return rollups;
  const auto put_back = [&](Database& db) -> Result<> {
    incidents::for_each_reversal(
        db, {owner, owner}, span,
        [&](OwnerId /*owner*/, const Rollup& use) { rollups->push_back(use); });
    return {};
  };
  if (const Result<> read = co_await ledger.store().read(put_back); !read) co_return read.error();
  co_return rollups;
}

}  // namespace

Task<Result<Reply>> usage_history(Call& call) {
  Fields query = call.query();
  if (const Result<> viewed = view_as_named_key(call, query); !viewed) co_return viewed.error();
  const Calendar& calendar = calendar_of(call.caller.parties);
  const std::string_view first = bound_name(query, "from", "start_date");
  const std::string_view last = bound_name(query, "to", "end_date");
  const bool hourly = query.choice("granularity", {"hour", "day"}) == "hour";
  const bool as_csv = query.choice("format", {"json", "csv"}) == "csv";
  const std::string_view model = query.text("model");
  const Period step = hourly ? kHour : kDay;
  const Time to = read_bound(query, last, calendar).value_or(calendar.window(step, call.now).end);
  const Time from = read_bound(query, first, calendar)
                        .value_or(std::max(kEpoch, to - std::chrono::days{hourly ? 2 : 31}));
  if (from > to) query.fail(first, fmt::format("must not be after {}", last));
  if (to - from > kSpanMax) query.fail(first, fmt::format("must be within 400 days of {}", last));
  if (const Result<> checked = query.check(); !checked) co_return checked.error();

  const OwnerId key = call.caller.parties.owners.key;
  const Window span{calendar.window(step, from).start, to};
  const auto rollups =
      co_await use_as_it_was(call.services.ledger, key == kNobody ? kGateway : key, span);
  if (!rollups) co_return rollups.error();
  History history;
  for (const Rollup& rollup : *rollups) {
    if (!model.empty() && rollup.model != model) continue;
    history[{calendar.window(step, rollup.bucket).start, rollup.model}] += rollup.totals;
  }
  if (as_csv) co_return csv_reply(history);
  co_return json_reply(json::object{{"granularity", hourly ? "hour" : "day"},
                                    {"timezone", calendar.zone.name()},
                                    {"data", json_rows(history)}});
}

}  // namespace weir::api
