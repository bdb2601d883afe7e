#include "accounts/accounts.h"
#include "accounts/keys.h"
#include "api/answer.h"
#include "api/routes.h"
#include "api/updating.h"

namespace weir::api {
namespace {

Result<Answer> issued_answer(Result<IssuedKey> key) {
  if (!key) return key.error();
  return row_answer(std::move(key->record), {{"key", key->secret}});
}

Result<Answer> generate(Call& call, Editor& editor) {
  return issued_answer(create_key(editor, call.body.as_object()));
}

// The key may be named in the path, in the query, or by the `token` of a row that is sent back.
Result<Record> find_key(Call& call, Database& db) {
  json::object& given = call.body.as_object();
  if (!call.segment.empty()) given["key"] = call.segment;
  if (const json::value* key = call.parameters.if_contains("key")) given.emplace("key", *key);
  if (const std::string token{text_in(given, "token")}; !token.empty()) given.emplace("key", token);
  return by_name(Kind::key)(call, db);
}

Result<Answer> regenerate(Call& call, Editor& editor) {
  const Result<Record> key = find_key(call, editor.db);
  if (!key) return key.error();
  return issued_answer(regenerate_key(editor, *key, call.body.as_object()));
}

Result<Answer> key_info(Call& call, Database& db) {
  Fields query = call.query();
  const std::string_view named = query.text("key");
  if (const Result<> read = query.check(); !read) return read.error();
  const std::string own = call.services.accounts.name_of(call.caller.parties.owners.key);
  if (named.empty() && own.empty()) return invalid("key", "is required with the master key");
  const std::string hash = named.empty() || named == call.secret ? own : key_hash(named);
  if (hash != own && !call.caller.acts_as(Role::read_only)) {
    return Error{Cause::forbidden, "This key may only read itself"};
  }
  return row_answer_in({{"key", named.empty() ? hash : named}}, "info",
                       live_record(db, Kind::key, hash));
}

Result<Answer> update_key(Call& call, Editor& editor) {
  const Result<Record> key = find_key(call, editor.db);
  if (!key) return key.error();
  const json::object& given = call.body.as_object();
  return row_answer(editor.update(*key, given), {{"key", text_in(given, "key")}});
}

Result<Answer> delete_key(Call& call, Editor& editor) {
  Fields fields = call.fields();
  const bool by_alias = !fields.texts("key_aliases").empty();
  if (!fields.texts("keys").empty() && by_alias)
    return invalid("key_aliases", "cannot go with keys");
  const auto names = remove_named(editor, Kind::key, fields, by_alias ? "key_aliases" : "keys");
  if (!names) return names.error();
  return plain_answer(json::object{{"deleted_keys", *names}});
}

RecordSearch read_search(Database& db, Fields& query) {
  using enum RecordSearch::Order;
  RecordSearch search{.deleted = !query.choice("status", {"deleted"}).empty(),
                      .id = filter_id(db, Kind::key, query.text("key_hash")),
                      .user = filter_id(db, Kind::user, query.text("user_id")),
                      .team = filter_id(db, Kind::team, query.text("team_id")),
                      .alias = std::string{query.text("key_alias")},
                      .descending = query.choice("sort_order", {"asc", "desc"}) != "asc"};
  const std::string_view order =
      query.choice("sort_by", {"created_at", "updated_at", "token", "key_alias"});
  if (order == "updated_at") search.order = updated;
  if (order == "token") search.order = name;
  if (order == "key_alias") search.order = alias;
  for (const std::string_view group : {"organization_id", "project_id", "access_group_id"}) {
    if (!query.text(group).empty()) search.id = kUnknownOwner;  // No key has one.
  }
  // These widen what LiteLLM shows to a plain user, and an operator sees every key already.
  query.allow({"include_team_keys", "include_created_by_keys", "expand"});
  return search;
}

Result<Answer> list_keys(Call& call, Database& db) {
  Fields query = call.query();
  RecordSearch search = read_search(db, query);
  const Page page = Page::read(query, "size", 10, 100);
  const bool full = query.flag("return_full_object").value_or(false);
  if (const Result<> read = query.check(); !read) return read.error();
  search.offset = page.offset();
  search.limit = page.size;
  const std::int64_t total = count_records(db, search);
  const auto shape = [page, total](json::array keys) -> json::value {
    return json::object{{"keys", std::move(keys)},
                        {"total_count", total},
                        {"current_page", page.number},
                        {"total_pages", page.count_for(total)}};
  };
  std::vector<Record> keys = search_records(db, search);
  if (full) return Answer{std::move(keys), shape};
  json::array hashes;
  for (const Record& key : keys) hashes.emplace_back(key.name);
  return plain_answer(shape(std::move(hashes)));
}

}  // namespace

void add_key_routes(Router& router) {
  router.add("POST", "/key/generate", Role::admin, editing(generate));
  router.add("GET", "/key/info", Role::caller, reading(key_info));
  router.add("GET", "/key/list", Role::read_only, reading(list_keys));
  router.add("POST", "/key/update", Role::admin,
             updating(find_key, taking_fields_of(Kind::key, update_key)));
  router.add("POST", "/key/delete", Role::admin, editing(delete_key));
  router.add("POST", "/key/block", Role::admin, setting_blocked(Kind::key, true));
  router.add("POST", "/key/unblock", Role::admin, setting_blocked(Kind::key, false));
  router.add("POST", "/key/regenerate", Role::admin, updating(find_key, regenerate));
  router.add("POST", "/key/{key}/regenerate", Role::admin, updating(find_key, regenerate));
}

}  // namespace weir::api
