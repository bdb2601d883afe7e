#include <fmt/core.h>

#include <map>

#include "accounts/accounts.h"
#include "api/usage_routes.h"
#include "api/usage_span.h"
#include "incidents/receipts.h"
#include "ledger/ledger.h"

namespace weir::api {
namespace {

constexpr Period kHour{Period::Kind::seconds, 3600};
constexpr Period kDay{Period::Kind::days, 1};

using History = std::map<std::pair<Time, std::string>, Totals>;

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

}  // namespace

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

Task<Result<Reply>> usage_history(Call& call) {
  Fields query = call.query();
  if (const Result<> viewed = view_as_named_key(call, query); !viewed) co_return viewed.error();
  const Calendar& calendar = calendar_of(call.caller.parties);
  const bool hourly = query.choice("granularity", {"hour", "day"}) == "hour";
  const bool as_csv = query.choice("format", {"json", "csv"}) == "csv";
  const std::string_view model = query.text("model");
  const Period step = hourly ? kHour : kDay;
  const auto [from, to] = read_span(query, calendar, calendar.window(step, call.now).end,
                                    std::chrono::days{hourly ? 2 : 31});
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
