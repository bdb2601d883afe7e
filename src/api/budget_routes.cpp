#include "api/answer.h"
#include "api/routes.h"
#include "api/updating.h"

namespace weir::api {
namespace {

Result<Answer> new_budget(Call& call, Editor& editor) {
  const std::string_view name = call.fields().text("budget_id");
  return row_answer(
      editor.create(Kind::budget, name.empty() ? random_name() : name, call.body.as_object()));
}

Result<Answer> update_budget(Call& call, Editor& editor) {
  Fields fields = call.fields();
  const Result<Record> budget = named_record(editor.db, Kind::budget, fields, "budget_id");
  if (!budget) return budget.error();
  return row_answer(editor.update(*budget, call.body.as_object()));
}

Result<Answer> budget_info(Call& call, Database& db) {
  Fields fields = call.fields();
  fields.require({"budgets"});
  Answer answer{{}, [](json::array rows) { return json::value(std::move(rows)); }};
  for (const std::string_view name : fields.texts("budgets")) {
    if (Result<Record> budget = live_record(db, Kind::budget, name))
      answer.records.push_back(std::move(*budget));
  }
  if (const Result<> read = fields.check(); !read) return read.error();
  return answer;
}

Result<Answer> list_budgets(Call& call, Database& db) {
  Fields query = call.query();
  return array_answer(db, {.kind = Kind::budget}, query);
}

Result<Answer> delete_budget(Call& call, Editor& editor) {
  Fields fields = call.fields();
  const Result<Record> budget = named_record(editor.db, Kind::budget, fields, "id");
  if (!budget) return first_fault(fields, budget.error());
  if (const Result<> removed = editor.remove(*budget); !removed) return removed.error();
  return row_answer(budget);
}

}  // namespace

void add_budget_routes(Router& router) {
  router.add("POST", "/budget/new", Role::admin, editing(new_budget));
  router.add("POST", "/budget/info", Role::read_only, reading(budget_info));
  router.add("GET", "/budget/list", Role::read_only, reading(list_budgets));
  router.add("POST", "/budget/update", Role::admin,
             updating(by_name(Kind::budget), taking_fields_of(Kind::budget, update_budget)));
  router.add("POST", "/budget/delete", Role::admin, editing(delete_budget));
}

}  // namespace weir::api
