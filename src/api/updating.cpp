#include "api/updating.h"

#include <algorithm>
#include <array>

#include "accounts/field_rules.h"
#include "api/rows.h"

namespace weir::api {
namespace {

constexpr auto kReadOnly = std::to_array<std::string_view>({"spend",
                                                            "model_spend",
                                                            "budget_reset_at",
                                                            "token",
                                                            "token_id",
                                                            "key_name",
                                                            "expires",
                                                            "created_at",
                                                            "created_by",
                                                            "updated_at",
                                                            "updated_by",
                                                            "effective_plan",
                                                            "effective_limits",
                                                            "litellm_budget_table",
                                                            "plan_changes",
                                                            "ceilings",
                                                            "owner",
                                                            "exclusive",
                                                            "teams",
                                                            "members_with_roles"});

// As the client saw it, for whom 1 and 1.0 are one number.
bool is_unchanged(const json::value& given, const json::value& shown) {
  if (given.is_number() && shown.is_number()) {
    return given.to_number<double>() == shown.to_number<double>();
  }
  const Result<json::value> seen = parse_json(json_text(shown));
  return seen && *seen == given;
}

Result<> drop_read_only(const json::object& row, json::object& given) {
  for (const std::string_view name : kReadOnly) {
    const json::value* value = given.if_contains(name);
    const json::value* shown = row.if_contains(name);
    if (value == nullptr || shown == nullptr) continue;
    if (!is_blank(*value) && !is_unchanged(*value, *shown)) {
      if (name == "spend") return spend_is_fixed();
      return invalid(name, "is read-only here, and differs from its present value; leave it out");
    }
    given.erase(name);
  }
  return {};
}

Task<Result<>> check_read_only(Call& call, const Finder& find) {
  json::object& given = call.body.as_object();
  const auto is_given = [&](std::string_view name) { return given.contains(name); };
  if (std::ranges::none_of(kReadOnly, is_given)) co_return Result<>{};
  Result<Record> record = Error{};
  json::object row;
  const auto read = [&](Database& db) -> Result<> {
    record = find(call, db);
    if (record) row = relations_of(db, *record);
    return {};
  };
  const Result<> done = co_await call.services.store.read(read);
  if (!done || !record) co_return done;  // The job says why there is no record.
  const std::span<Record> records{&*record, 1};
  const std::span<json::object> rows{&row, 1};
  if (Result<> whole = co_await complete_rows(call, records, rows); !whole) co_return whole;
  co_return drop_read_only(row, given);
}

}  // namespace

RecordJob taking_fields_of(Kind kind, RecordJob job) {
  return [kind, job = std::move(job)](Call& call, Editor& editor) -> Result<Answer> {
    Result<Answer> answer = job(call, editor);
    if (answer || !is_missing_field(answer.error())) return answer;
    const Result<> checked = check_fields(kind, call.body.as_object(), true);
    return checked ? answer.error() : checked.error();
  };
}

Finder by_name(Kind kind) {
  return [kind](Call& call, Database& db) {
    Fields fields = call.fields();
    return named_record(db, kind, fields, name_field(kind));
  };
}

Handler updating(Finder find, RecordJob job) {
  return
      [find = std::move(find), edit = editing(std::move(job))](Call& call) -> Task<Result<Reply>> {
        const Result<> checked = co_await check_read_only(call, find);
        if (!checked) co_return checked.error();
        co_return co_await edit(call);
      };
}

Handler setting_blocked(Kind kind, bool blocked) {
  return editing([kind, blocked](Call& call, Editor& editor) -> Result<Answer> {
    Fields fields = call.fields();
    const Result<Record> record = named_record(editor.db, kind, fields, name_field(kind));
    if (!record) return first_fault(fields, record.error());
    if (const Result<> read = fields.check(); !read) return read.error();
    return row_answer(editor.update(*record, {{"blocked", blocked}}));
  });
}

}  // namespace weir::api
