#include <fmt/core.h>

#include "api/answer.h"
#include "api/routes.h"

namespace weir::api {
namespace {

json::object audit_row(const Rows& row) {
  return {{"id", row.integer(0)},
          {"updated_at", format_time(row.time(1))},
          {"changed_by", row.text(2)},
          {"changed_by_api_key", text_or_null(row.text(3))},
          {"action", row.text(4)},
          {"object_type", name_of(static_cast<Kind>(row.integer(5)))},
          {"object_id", row.text(6)},
          {"before_value", stored_object(row.text(7))},
          {"updated_values", stored_object(row.text(8))}};
}

Result<Answer> list_audit(Call& call, Database& db) {
  Fields query = call.query();
  std::string where = "TRUE";
  std::vector<std::string_view> values;
  // The kinds are listed so that the index on kind and name is used.
  for (const auto& [name, test] : {std::pair{"object_id",
                                             "account_id IN (SELECT id FROM accounts WHERE kind IN "
                                             "(0, 1, 2, 3, 4, 5, 6) AND name = ?)"},
                                   {"action", "action = ?"},
                                   {"changed_by", "changed_by = ?"},
                                   {"changed_by_api_key", "changed_by_key = ?"}}) {
    const std::string_view value = query.text(name);
    if (value.empty()) continue;
    where.append(" AND ").append(test);
    values.push_back(value);
  }
  const Page page = Page::read(query, "page_size", 100, 1000);
  if (const Result<> read = query.check(); !read) return read.error();

  Rows count = db.query("SELECT count(*) FROM audit WHERE " + where);
  Rows rows = db.query(
      fmt::format("SELECT log.id, changed_at, changed_by, changed_by_key, action, kind, name, "
                  "old_values, new_values "
                  "FROM (SELECT * FROM audit WHERE {} ORDER BY id DESC LIMIT ? OFFSET ?) log "
                  "JOIN accounts ON accounts.id = account_id ORDER BY log.id DESC",
                  where));
  for (const std::string_view value : values) {
    count.bind(value);
    rows.bind(value);
  }
  rows.bind(page.size);
  rows.bind(page.offset());
  json::array entries;
  while (rows.next()) entries.push_back(audit_row(rows));
  count.next();
  return plain_answer(page.reply("audit_logs", std::move(entries), count.integer(0)));
}

}  // namespace

void add_audit_routes(Router& router) {
  router.add("GET", "/audit", Role::read_only, reading(list_audit));
}

}  // namespace weir::api
