#include "api/rows.h"

#include <algorithm>

#include "accounts/accounts.h"
#include "accounts/directory.h"
#include "accounts/field_rules.h"
#include "accounts/grants.h"
#include "accounts/members.h"
#include "accounts/presets.h"
#include "ledger/ledger.h"
#include "limits/limit_json.h"

namespace weir::api {
namespace {

void add_fields(const Record& record, json::object& row) {
  if (record.kind == Kind::key) {
    row["token"] = row["token_id"] = record.name;
    row["expires"] = time_or_null(record.expires);
  } else {
    row[name_field(record.kind)] = record.name;
  }
  for (auto& member : shown_fields(record.kind, record.fields)) {
    row[member.key()] = std::move(member.value());
  }
  row["created_at"] = format_time(record.created_at);
  row["created_by"] = record.created_by;
  row["updated_at"] = format_time(record.updated_at);
  row["updated_by"] = record.updated_by;
}

// That of the owner's own budget, else of the last limit in dollars that applies, else all time.
Period budget_period(const Record& record, const Terms& terms) {
  if (const json::value* duration = record.fields.if_contains("budget_duration")) {
    return read_budget_duration(*duration, "budget_duration").value();
  }
  Period period;
  for (const Limit& limit : terms.limits) {
    const bool resets = limit.is_quota() || limit.algorithm == Algorithm::fixed_window;
    if (limit.unit == Unit::usd && resets && limit.models.empty() && !limit.per_session) {
      period = limit.per;
    }
  }
  return period;
}

void add_terms(const Terms& terms, json::object& row) {
  json::array limits;
  for (const Limit& limit : terms.limits) limits.emplace_back(limit_json(limit));
  row["effective_plan"] = text_or_null(terms.plan);
  row["effective_limits"] = std::move(limits);
}

void add_spend(const std::vector<Rollup>& rollups, json::object& row) {
  Nanodollars spend = 0;
  std::map<std::string_view, Nanodollars> by_model;
  for (const Rollup& rollup : rollups) {
    add_money_to(spend, rollup.totals.cost);
    add_money_to(by_model[rollup.model], rollup.totals.cost);
  }
  row["spend"] = to_dollars(spend);
  json::object& models = row["model_spend"].emplace_object();
  for (const auto& [model, cost] : by_model) models[model] = to_dollars(cost);
}

void add_balance(const Record& record, const std::vector<Rollup>& rollups, Time now,
                 json::object& row) {
  const Grant grant = stored_grant(record, record.fields);
  std::int64_t paid = 0;
  for (const Rollup& rollup : rollups) paid += rollup.totals.paid;
  const bool expired = grant.expires <= now;
  row["expires_at"] = format_time(grant.expires);
  row["expired"] = expired;
  row["used"] = amount_json(paid, grant.unit);
  row["remaining"] =
      amount_json(expired ? 0 : std::max<std::int64_t>(0, grant.amount - paid), grant.unit);
}

void add_use(const Record& record, const std::vector<Rollup>& rollups, Time now,
             json::object& row) {
  if (record.kind == Kind::grant) {
    add_balance(record, rollups, now, row);
  } else {
    add_spend(rollups, row);
  }
}

// Gives the window whose use the row shows, if it shows any.
std::optional<Window> add_own_part(Directory& directory, Record& record, Time now,
                                   json::object& row) {
  if (record.kind == Kind::plan) {
    row = plan_row(stored_plan(record.name, record.fields), "api");
    return std::nullopt;
  }
  directory.apply_due_changes(record.fields, now);
  add_fields(record, row);
  if (record.kind == Kind::budget) return std::nullopt;

  const auto terms = directory.terms_of(record.id, now);
  if (!terms) return Window{kEpoch, kNever};
  add_terms(*terms, row);
  if (record.fields.contains("ceilings")) show_ceilings(record.fields, terms->limits, row);
  const Window window = terms->calendar.window(budget_period(record, *terms), now);
  row["budget_reset_at"] = time_or_null(window.end);
  return window;
}

json::value budget_table(Database& db, const Record& owner) {
  json::object table;
  if (owner.budget != kNobody) add_fields(record_by_id(db, owner.budget), table);
  if (owner.kind == Kind::customer) {
    // LiteLLM keeps a customer's own limits there too.
    for (const std::string_view name : kLimitFields) copy_members(owner.fields, {name}, table);
  }
  return table.empty() ? json::value() : json::value(std::move(table));
}

}  // namespace

json::object relations_of(Database& db, const Record& record) {
  json::object row;
  if (record.kind <= Kind::customer) row["litellm_budget_table"] = budget_table(db, record);
  if (record.kind == Kind::user) row["teams"] = team_names_of(db, record.id);
  if (record.kind == Kind::team) row["members_with_roles"] = members_of(db, record.id);
  if (record.kind == Kind::customer || record.kind == Kind::grant) row["owner"] = nullptr;
  if (record.home == kNobody) row["owner"] = json::object{{"scope", "key"}, {"id", "master_key"}};
  if (record.home > kGateway) {
    const Record owner = record_by_id(db, record.home);
    row["owner"] = json::object{{"scope", name_of(owner.kind)}, {"id", owner.name}};
  }
  return row;
}

json::object plan_row(const Plan& plan, std::string_view source) {
  json::object row{{"name", plan.name}, {"source", source}};
  for (auto& member : plan_json(plan)) row[member.key()] = std::move(member.value());
  return row;
}

Task<Result<>> complete_rows(Call& call, std::span<Record> records, std::span<json::object> rows) {
  // Between batches the loop serves other calls, and the writer other charges.
  constexpr std::size_t kBatchRows = 32;
  const Time now = call.services.clock.now();
  for (std::size_t next = 0; next < records.size();) {
    std::vector<Ledger::Question> questions;
    std::vector<std::size_t> askers;
    for (; next < records.size() && askers.size() < kBatchRows; ++next) {
      Record& record = records[next];
      const auto window = add_own_part(call.services.accounts.directory(), record, now, rows[next]);
      if (window && record.is_new) add_use(record, {}, now, rows[next]);
      if (!window || record.is_new) continue;
      questions.push_back({record.id, bucket_of(window->start), window->end});
      askers.push_back(next);
    }
    if (askers.empty()) break;
    const auto answers = co_await call.services.ledger.usages(questions);
    if (!answers) co_return answers.error();
    for (auto answer = answers->begin(); const std::size_t asker : askers) {
      add_use(records[asker], *answer++, now, rows[asker]);
    }
  }
  co_return Result<>{};
}

}  // namespace weir::api
