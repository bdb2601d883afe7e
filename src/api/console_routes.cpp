#include "api/console_routes.h"

#include "accounts/text_search.h"
#include "api/answer.h"
#include "insight/top_spenders.h"
#include "limits/calendar.h"

namespace weir::api {
namespace {

Kind read_owner_kind(Fields& fields, std::string_view name) {
  const std::string_view chosen = fields.choice(name, {"key", "user", "team", "customer"});
  for (const Kind kind : {Kind::user, Kind::team, Kind::customer}) {
    if (chosen == name_of(kind)) return kind;
  }
  return Kind::key;
}

// A POST, since the text may be a key.
Result<Answer> search_accounts(Call& call, Database& db) {
  Fields fields = call.fields();
  const TextSearch search{.kind = read_owner_kind(fields, "kind"),
                          .text = fields.text("text"),
                          .before = fields.integer("before").value_or(kAmountMax),
                          .limit = fields.integer("limit", 1, 100).value_or(25)};
  if (const Result<> checked = fields.check(); !checked) return checked.error();
  TextMatches matches = search_by_text(db, search);
  const json::value next = matches.has_more ? json::value(matches.records.back().id) : nullptr;
  return Answer{std::move(matches.records), [next](json::array rows) -> json::value {
                  return json::object{{"data", std::move(rows)}, {"next", next}};
                }};
}

json::object spender_row(const Record& owner, const Spender& spender) {
  return {{"id", owner.name},         {"alias", text_or_null(alias_of(owner))},
          {"deleted", owner.deleted}, {"spend", to_dollars(spender.cost)},
          {"tokens", spender.tokens}, {"requests", spender.requests}};
}

Result<Answer> list_top_spenders(Call& call, Database& db) {
  Fields query = call.query();
  const Time to = query.time("to").value_or(call.now);
  const Time from = query.time("from").value_or(std::max(kEpoch, to - std::chrono::days{1}));
  SpenderSearch search{
      .kind = read_owner_kind(query, "by"),
      .from = bucket_of(from),
      .to = bucket_of(to) +
            (query.value("to") != nullptr && bucket_of(to) == to ? Micros{0} : kBucketWidth),
      .limit = query.integer("limit", 1, 1000).value_or(20)};
  const std::string_view order = query.choice("sort_by", {"spend", "tokens", "requests"});
  if (order == "tokens") search.rank = &Spender::tokens;
  if (order == "requests") search.rank = &Spender::requests;
  if (from > to) query.fail("from", "must not be after to");
  if (const Result<> checked = query.check(); !checked) return checked.error();

  json::array rows;
  for (const Spender& spender : top_spenders(db, search)) {
    rows.push_back(spender_row(record_by_id(db, spender.owner), spender));
  }
  return plain_answer(json::object{{"from", format_time(search.from)},
                                   {"to", format_time(search.to)},
                                   {"data", std::move(rows)}});
}

}  // namespace

void add_console_routes(Router& router) {
  router.add("POST", "/accounts/search", Role::read_only, reading(search_accounts));
  router.add("GET", "/spend/top", Role::read_only, reading(list_top_spenders));
}

}  // namespace weir::api
