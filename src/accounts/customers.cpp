#include "accounts/customers.h"

namespace weir {
namespace {

void set_home(Database& db, const Record& deleted, OwnerId home) {
  db.execute("UPDATE accounts SET home = ? WHERE id = ?", home, deleted.id);
}

}  // namespace

Result<Record> open_customer(Database& db, std::string_view name) {
  Result<Record> unclaimed = live_record(db, Kind::customer, name);
  if (unclaimed) return unclaimed;
  for (Record& customer : records_named(db, Kind::customer, name)) {
    if (!customer.deleted && flag_in(customer.fields, "exclusive")) return std::move(customer);
  }
  return unclaimed;
}

Result<Record> customer_by_name(Database& db, std::string_view name) {
  Result<Record> customer = open_customer(db, name);
  return customer ? customer : sole_record(db, Kind::customer, name);
}

Result<Record> move_customer(Editor& editor, const Record& customer, OwnerId home) {
  if (const auto earlier = find_record(editor.db, Kind::customer, customer.name, home)) {
    if (!earlier->deleted) return Error{Cause::conflict, "That owner has a customer of that name"};
    // The ledger still names the deleted one, so it moves to a home that no owner has.
    set_home(editor.db, *earlier, kNobody - earlier->id);
  }
  Record moved = customer;
  moved.home = home;
  // One that was only ever blocked has no limits for another owner to escape.
  if (!customer.implicit) moved.fields["exclusive"] = true;
  editor.save(moved, &customer, "owner_changed");
  return moved;
}

Result<> claim_customer(Editor& editor, std::string_view name, OwnerId home) {
  const Result<Record> customer = live_record(editor.db, Kind::customer, name);
  if (!customer || live_record(editor.db, Kind::customer, name, home)) return {};
  const Result<Record> moved = move_customer(editor, *customer, home);
  if (!moved) return moved.error();
  return {};
}

void release_deleted_customer(Database& db, std::string_view name) {
  if (find_record(db, Kind::customer, name)) return;
  for (const Record& customer : records_named(db, Kind::customer, name)) {
    if (!customer.deleted || !flag_in(customer.fields, "exclusive")) continue;
    set_home(db, customer, kGateway);
    return;
  }
}

Result<std::vector<Record>> block_customers(Editor& editor, std::string_view name, bool blocked) {
  std::vector<Record> customers = records_named(editor.db, Kind::customer, name);
  std::erase_if(customers, [](const Record& customer) { return customer.deleted; });
  const Result<Record> block = blocked ? editor.find_or_create(Kind::block, name)
                                       : live_record(editor.db, Kind::block, name);
  if (block && !blocked) {
    if (const Result<> removed = editor.remove(*block); !removed) return removed.error();
  } else if (customers.empty()) {
    // Blocking a name that is not registered registers it, as in LiteLLM.
    Result<Record> customer = blocked ? editor.find_or_create(Kind::customer, name)
                                      : live_record(editor.db, Kind::customer, name);
    if (!customer) return customer.error();
    customers.push_back(std::move(*customer));
  }
  for (Record& customer : customers) {
    Result<Record> updated = editor.update(customer, {{"blocked", blocked}});
    if (!updated) return updated.error();
    customer = std::move(*updated);
  }
  return customers;
}

}  // namespace weir
