#include "accounts/customers.h"
#include "api/answer.h"
#include "api/routes.h"
#include "api/updating.h"

namespace weir::api {
namespace {

// A name that is only in use by one owner means that owner's; a new one is nobody's yet.
Result<OwnerId> home_for(Database& db, Fields& fields, std::string_view name) {
  const Result<std::optional<OwnerId>> owner = customer_owner(db, fields);
  if (!owner) return owner.error();
  if (const std::optional<OwnerId> home = *owner) return *home;
  const Result<Record> known = customer_by_name(db, name);
  if (known) return known->home;
  if (known.error().cause != Cause::not_found) return known.error();
  release_deleted_customer(db, name);
  return kGateway;
}

Result<Record> named_customer(Database& db, Fields& fields, std::string_view field) {
  fields.require({field});
  return find_customer(db, fields, fields.text(field));
}

Result<Answer> new_customer(Call& call, Editor& editor) {
  Fields fields = call.fields();
  fields.require({"user_id"});
  const std::string_view name = fields.text("user_id");
  const Result<OwnerId> home = home_for(editor.db, fields, name);
  if (!home) return home.error();
  return row_answer(editor.create(Kind::customer, name, call.body.as_object(), *home));
}

// The named owner's, else the one that the update is to give to that owner.
Result<Record> customer_to_update(Call& call, Database& db) {
  Fields fields = call.fields();
  Result<Record> customer = named_customer(db, fields, "user_id");
  if (customer || customer.error().cause != Cause::not_found) return customer;
  return open_customer(db, fields.text("user_id"));
}

Result<Answer> update_customer(Call& call, Editor& editor) {
  Result<Record> customer = customer_to_update(call, editor.db);
  if (!customer) return customer.error();
  if (customer->home == kGateway) customer->implicit = false;  // It now has settings to guard.
  Fields fields = call.fields();
  const OwnerId home = customer_owner(editor.db, fields).value().value_or(customer->home);
  if (home != customer->home) customer = move_customer(editor, *customer, home);
  if (!customer) return customer.error();
  return row_answer(editor.update(*customer, call.body.as_object()));
}

Result<std::vector<Record>> block_one(Editor& editor, std::string_view name, OwnerId home,
                                      bool blocked) {
  Result<Record> customer = blocked ? editor.find_or_create(Kind::customer, name, home)
                                    : live_record(editor.db, Kind::customer, name, home);
  if (customer) customer = editor.update(*customer, {{"blocked", blocked}});
  if (!customer) return customer.error();
  return std::vector<Record>{std::move(*customer)};
}

Handler set_blocked(bool blocked) {
  return editing([blocked](Call& call, Editor& editor) -> Result<Answer> {
    Fields fields = call.fields();
    fields.require({"user_ids"});
    const Result<std::optional<OwnerId>> owner = customer_owner(editor.db, fields);
    if (!owner) return first_fault(fields, owner.error());
    const std::optional<OwnerId> home = *owner;
    Answer answer;
    for (const std::string_view name : fields.texts("user_ids")) {
      const auto customers =
          home ? block_one(editor, name, *home, blocked) : block_customers(editor, name, blocked);
      if (!customers) return customers.error();
      if (blocked)
        answer.records.insert(answer.records.end(), customers->begin(), customers->end());
    }
    if (const Result<> read = fields.check(); !read) return read.error();
    answer.shape = [](json::array rows) -> json::value {
      return json::object{{"blocked_users", std::move(rows)}};
    };
    return answer;
  });
}

Result<Answer> customer_info(Call& call, Database& db) {
  Fields query = call.query();
  const Result<Record> customer = named_customer(db, query, "end_user_id");
  if (const Result<> read = query.check(); !read) return read.error();
  return row_answer(customer);
}

Result<Answer> list_customers(Call& call, Database& db) {
  Fields query = call.query();
  const Result<std::optional<OwnerId>> owner = customer_owner(db, query);
  if (!owner) return owner.error();
  return array_answer(db, {.kind = Kind::customer, .home = *owner}, query);
}

Result<Answer> delete_customer(Call& call, Editor& editor) {
  Fields fields = call.fields();
  if (const auto owner = customer_owner(editor.db, fields); !owner) return owner.error();
  const auto names = remove_named(editor, Kind::customer, fields, "user_ids");
  if (!names) return names.error();
  return plain_answer(json::object{{"deleted_customers", names->size()},
                                   {"message", "Deleted the customers " + json_text(*names)}});
}

}  // namespace

void add_customer_routes(Router& router) {
  for (const std::string root : {"/customer", "/end_user"}) {
    router.add("POST", root + "/new", Role::admin,
               editing(taking_fields_of(Kind::customer, new_customer)));
    router.add("GET", root + "/info", Role::read_only, reading(customer_info));
    router.add("GET", root + "/list", Role::read_only, reading(list_customers));
    router.add("POST", root + "/update", Role::admin,
               updating(customer_to_update, taking_fields_of(Kind::customer, update_customer)));
    router.add("POST", root + "/delete", Role::admin, editing(delete_customer));
    router.add("POST", root + "/block", Role::admin, set_blocked(true));
    router.add("POST", root + "/unblock", Role::admin, set_blocked(false));
  }
}

}  // namespace weir::api
