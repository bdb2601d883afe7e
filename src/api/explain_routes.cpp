#include "api/explain_routes.h"

#include "accounts/accounts.h"
#include "accounts/directory.h"
#include "api/explain_json.h"
#include "api/usage_routes.h"
#include "api/usage_span.h"
#include "diagnosis/diagnosis.h"

namespace weir::api {
namespace {

struct Asked {
  Subject subject;
  json::value name;
  Calendar calendar;
};

json::value shown_key_name(Database& db, OwnerId key) {
  if (key == kNobody) return "master_key";
  const Record record = record_by_id(db, key);
  const std::string_view alias = text_in(record.fields, "key_alias");
  return text_or_null(alias.empty() ? record.name : alias);
}

// Deleted ones too, since their use stays in the ledger.
Result<Asked> ask_about_owner(const Call& call, Database& db, Kind kind, std::string_view name) {
  const std::optional<Record> record = find_record(db, kind, name);
  if (!record) {
    return Error{Cause::not_found, fmt::format("There is no such {}", name_of(kind)),
                 std::string{name_field(kind)}};
  }
  const bool is_user = kind == Kind::user;
  const Owners owners = is_user ? Owners{.user = record->id} : Owners{.team = record->id};
  return Asked{{is_user ? Scope::user : Scope::team, record->id},
               text_or_null(name),
               calendar_of(call.services.accounts.parties_of(owners, call.now))};
}

Result<Asked> ask_about_plan(const Call& call, Database& db, std::string_view name) {
  const std::shared_ptr<const Config> config = call.services.config();
  std::optional<absl::TimeZone> zone;
  if (const auto listed = config->plans.find(name); listed != config->plans.end()) {
    zone = listed->second.zone;
  } else if (const std::optional<Record> record = find_record(db, Kind::plan, name)) {
    zone = stored_plan(record->name, record->fields).zone;
  } else {
    return Error{Cause::not_found, "There is no such plan", "plan"};
  }
  Calendar calendar = calendar_of(call.services.accounts.parties_of({}, call.now));
  calendar.zone = zone.value_or(calendar.zone);
  return Asked{{.plan = std::string{name}}, text_or_null(name), calendar};
}

Asked ask_about_caller(const Call& call, Database& db) {
  const Parties& parties = call.caller.parties;
  const OwnerId key = parties.owners.key;
  if (key == kNobody) return {{}, nullptr, calendar_of(parties)};
  return {{Scope::key, key}, shown_key_name(db, key), calendar_of(parties)};
}

Task<Result<Asked>> read_subject(Call& call, Fields& query) {
  std::string_view field;
  for (const std::string_view each : {"key", "user_id", "team_id", "plan"}) {
    if (query.value(each) == nullptr) continue;
    if (!field.empty()) co_return invalid(each, fmt::format("cannot go with {}", field));
    field = each;
  }
  const bool is_key = field.empty() || field == "key";
  if (!is_key && !call.caller.acts_as(Role::read_only)) {
    co_return Error{Cause::forbidden, "This key may only read its own usage"};
  }
  const std::string_view name = is_key ? "" : query.text(field);
  if (const Result<> viewed = view_as_named_key(call, query); !viewed) co_return viewed.error();
  if (const Result<> read = query.problem(); !read) co_return read.error();
  const auto find = [&](Database& db) -> Result<Asked> {
    if (is_key) return ask_about_caller(call, db);
    if (field == "plan") return ask_about_plan(call, db, name);
    return ask_about_owner(call, db, field == "user_id" ? Kind::user : Kind::team, name);
  };
  co_return co_await call.services.store.read(find);
}

Window read_period(const Call& call, Fields& query, const Calendar& calendar) {
  const std::string_view period = query.choice("period", {"hour", "day", "week", "month"});
  const auto is_given = [&](std::string_view name) { return call.parameters.contains(name); };
  if (std::ranges::none_of(std::array{"from", "to", "start_date", "end_date"}, is_given)) {
    return calendar.window(Period::parse(period.empty() ? "month" : period).value(), call.now);
  }
  if (!period.empty()) query.fail("period", "cannot go with from or to");
  const Window span =
      read_span(query, calendar, bucket_of(call.now) + kBucketWidth, std::chrono::days{31});
  return {bucket_of(span.start), bucket_of(span.end + kBucketWidth - Micros{1})};
}

Task<Result<Reply>> explain_usage(Call& call, Diagnosis& diagnosis) {
  Fields query = call.query();
  const Result<Asked> asked = co_await read_subject(call, query);
  if (!asked) co_return asked.error();
  const Window period = read_period(call, query, asked->calendar);
  if (const Result<> checked = query.check(); !checked) co_return checked.error();

  const Subject& subject = asked->subject;
  const Question question{subject, period.start, period.end};
  const Result<Breakdown> breakdown = co_await diagnosis.explain(question);
  if (!breakdown) co_return breakdown.error();
  const auto render = [&](Database& db) -> Result<Reply> {
    json::object reply{{"scope", subject.plan.empty() ? name_of(subject.scope) : "plan"},
                       {"name", asked->name},
                       {"from", format_time(period.start)},
                       {"to", format_time(period.end)}};
    add_breakdown(reply, *breakdown, [&](OwnerId key) { return shown_key_name(db, key); });
    return json_reply(reply);
  };
  co_return co_await call.services.store.read(render);
}

}  // namespace

void add_explain_routes(Router& router, Diagnosis& diagnosis, Quota& quota) {
  router.add("GET", "/v1/usage/explain", Role::caller, [&](Call& call) {
    return with_limit_headers(call, quota, explain_usage(call, diagnosis));
  });
}

}  // namespace weir::api
