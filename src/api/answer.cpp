#include "api/answer.h"

#include <fmt/core.h>

#include "accounts/accounts.h"
#include "accounts/customers.h"
#include "api/rows.h"
#include "core/background.h"
#include "core/text.h"

namespace weir::api {
namespace {

constexpr std::int64_t kPageSizeMax = 1000;
constexpr std::int64_t kUnpagedMax = 10'000;
constexpr std::size_t kRowsOnLoopMax = 100;

std::string stored_name(Kind kind, std::string_view name) {
  return kind == Kind::key ? key_hash(name) : std::string{name};
}

// A job's answer, with what its rows need from the same transaction.
struct Draft {
  Answer answer;
  std::vector<json::object> relations;

  Result<> take(Result<Answer> given, Database& db) {
    if (!given) return given.error();
    answer = std::move(*given);
    for (const Record& record : answer.records) relations.push_back(relations_of(db, record));
    return {};
  }
};

Task<Result<Reply>> finish(Call& call, Draft& draft) {
  const Result<> completed = co_await complete_rows(call, draft.answer.records, draft.relations);
  if (!completed) co_return completed.error();
  json::array rows;
  for (json::object& row : draft.relations) rows.push_back(std::move(row));
  if (rows.size() <= kRowsOnLoopMax) co_return json_reply(draft.answer.shape(std::move(rows)));
  Reply reply;
  Job render = [&] { reply = json_reply(draft.answer.shape(std::move(rows))); };
  co_await call.background.run(std::move(render));
  co_return reply;
}

}  // namespace

Actor actor_of(const Call& call) {
  const Accounts& accounts = call.services.accounts;
  const Owners& owners = call.caller.parties.owners;
  Actor actor{valid_utf8(call.exchange.headers()["litellm-changed-by"].substr(0, kNameBytesMax)),
              owners.key == kNobody ? "master_key" : accounts.name_of(owners.key)};
  if (actor.name.empty()) actor.name = accounts.name_of(owners.user);
  if (actor.name.empty()) actor.name = actor.key;
  return actor;
}

Handler reading(std::function<Result<Answer>(Call&, Database&)> job) {
  return [job = std::move(job)](Call& call) -> Task<Result<Reply>> {
    Draft draft;
    const auto read = [&](Database& db) { return draft.take(job(call, db), db); };
    const Result<> done = co_await call.services.store.read(read);
    if (!done) co_return done.error();
    co_return co_await finish(call, draft);
  };
}

Handler editing(std::function<Result<Answer>(Call&, Editor&)> job) {
  return [job = std::move(job)](Call& call) -> Task<Result<Reply>> {
    Draft draft;
    const Actor actor = actor_of(call);
    const Accounts::Edit edit = [&](Editor& editor) {
      return draft.take(job(call, editor), editor.db);
    };
    const Result<> done = co_await call.services.accounts.edit(actor, edit);
    if (!done) co_return done.error();
    co_return co_await finish(call, draft);
  };
}

Answer plain_answer(json::value reply) {
  return {{}, [reply = std::move(reply)](const json::array& /*rows*/) { return reply; }};
}

Result<Answer> row_answer(Result<Record> record, json::object more) {
  if (!record) return record.error();
  return Answer{{std::move(*record)}, [more = std::move(more)](json::array rows) -> json::value {
                  json::object reply = more;
                  for (auto& member : rows[0].as_object()) {
                    reply.emplace(member.key(), std::move(member.value()));
                  }
                  return reply;
                }};
}

Result<Answer> row_answer_in(json::object reply, std::string name, Result<Record> record) {
  if (!record) return record.error();
  return Answer{{std::move(*record)},
                [reply = std::move(reply), name = std::move(name)](json::array rows) mutable {
                  reply[name] = std::move(rows[0]);
                  return json::value(std::move(reply));
                }};
}

Page Page::read(Fields& query, std::string_view size_name, std::int64_t usual, std::int64_t most) {
  constexpr std::int64_t kNumberMax = 1'000'000'000;
  return {query.integer("page", 1, kNumberMax).value_or(1),
          query.integer(size_name, 1, most).value_or(usual)};
}

json::object Page::reply(std::string_view name, json::array rows, std::int64_t total) const {
  json::object reply{{name, nullptr},
                     {"total", total},
                     {"page", number},
                     {"page_size", size},
                     {"total_pages", count_for(total)}};
  reply[name] = std::move(rows);
  return reply;
}

Result<Answer> page_answer(Database& db, RecordSearch search, Fields& query, std::string name) {
  const Page page = Page::read(query, "page_size", 100, kPageSizeMax);
  if (const Result<> read = query.check(); !read) return read.error();
  search.offset = page.offset();
  search.limit = page.size;
  return Answer{search_records(db, search), [page, name = std::move(name),
                                             total = count_records(db, search)](json::array rows) {
                  return json::value(page.reply(name, std::move(rows), total));
                }};
}

Result<Answer> array_answer(Database& db, RecordSearch search, Fields& query) {
  const bool paged = query.value("page") != nullptr || query.value("page_size") != nullptr;
  const Page page = Page::read(query, "page_size", 100, kPageSizeMax);
  if (const Result<> read = query.check(); !read) return read.error();
  if (paged) {
    search.offset = page.offset();
    search.limit = page.size;
  } else if (count_records(db, search) > kUnpagedMax) {
    return invalid("page",
                   fmt::format("is required, since there are more than {} rows", kUnpagedMax));
  }
  return Answer{search_records(db, search),
                [](json::array rows) { return json::value(std::move(rows)); }};
}

Answer owner_answer(Database& db, json::object reply, std::string name, Record owner,
                    std::optional<Owners> only) {
  RecordSearch keys{.limit = kPageSizeMax};
  (owner.kind == Kind::user ? keys.user : keys.team) = owner.id;
  reply["key_count"] = count_records(db, keys);
  if (only) keys.id = only->key;
  Answer answer{search_records(db, keys)};
  const std::size_t key_rows = answer.records.size();
  if (owner.kind == Kind::user) {
    reply["teams"] = json::array();
    RecordSearch teams{.kind = Kind::team, .with_member = owner.id};
    if (only) teams.id = only->team;
    for (Record& team : search_records(db, teams)) answer.records.push_back(std::move(team));
  }
  answer.records.push_back(std::move(owner));
  answer.shape = [reply = std::move(reply), name = std::move(name),
                  key_rows](json::array rows) mutable {
    reply[name] = std::move(rows.back());
    rows.pop_back();
    reply["keys"] = json::array();
    for (std::size_t i = 0; i < rows.size(); ++i) {
      reply[i < key_rows ? "keys" : "teams"].as_array().push_back(std::move(rows[i]));
    }
    return json::value(std::move(reply));
  };
  return answer;
}

Error first_fault(Fields& fields, const Error& error,
                  std::initializer_list<std::string_view> unread) {
  if (!is_missing_field(error)) return error;
  fields.allow(unread);
  const Result<> checked = fields.check();
  return checked ? error : checked.error();
}

Result<Record> named_record(Database& db, Kind kind, Fields& fields, std::string_view field) {
  fields.require({field});
  const std::string_view name = fields.text(field);
  if (const Result<> read = fields.problem(); !read) return read.error();
  return live_record(db, kind, stored_name(kind, name));
}

std::optional<OwnerId> filter_id(Database& db, Kind kind, std::string_view name) {
  if (name.empty()) return std::nullopt;
  const auto record = find_record(db, kind, stored_name(kind, name));
  return record ? record->id : kUnknownOwner;
}

Result<json::array> remove_named(Editor& editor, Kind kind, Fields& fields,
                                 std::string_view field) {
  fields.require({field});
  const std::vector<std::string_view> names = fields.texts(field);
  if (const Result<> read = fields.check(); !read) return read.error();
  const auto find = [&](std::string_view name) {
    if (kind == Kind::customer) return find_customer(editor.db, fields, name);
    if (field == "key_aliases") return record_by_alias(editor.db, kind, name);
    return live_record(editor.db, kind, stored_name(kind, name));
  };
  for (const std::string_view name : names) {
    const Result<Record> record = find(name);
    if (!record) return record.error();
    if (const Result<> removed = editor.remove(*record); !removed) return removed.error();
  }
  return json::array(names.begin(), names.end());
}

Result<std::optional<OwnerId>> customer_owner(Database& db, Fields& fields) {
  std::optional<OwnerId> owner;
  for (const auto& [field, kind] : {std::pair{"team_id", Kind::team},
                                    {"owner_user_id", Kind::user},
                                    {"owner_key", Kind::key}}) {
    const std::optional<OwnerId> id = filter_id(db, kind, fields.text(field));
    if (!id) continue;
    if (owner) fields.fail(field, "names a second owner, and a customer has one");
    if (id == kUnknownOwner) fields.fail(field, fmt::format("is not a known {}", name_of(kind)));
    owner = id;
  }
  if (const Result<> read = fields.problem(); !read) return read.error();
  return owner;
}

Result<Record> find_customer(Database& db, Fields& fields, std::string_view name) {
  const Result<std::optional<OwnerId>> owner = customer_owner(db, fields);
  if (!owner) return owner.error();
  if (const std::optional<OwnerId> home = *owner)
    return live_record(db, Kind::customer, name, *home);
  return customer_by_name(db, name);
}

Result<Record> named_owner(Database& db, Fields& fields) {
  if (const std::string_view name = fields.text("customer_id"); !name.empty()) {
    return find_customer(db, fields, name);
  }
  std::optional<Kind> named;
  for (const Kind kind : {Kind::key, Kind::user, Kind::team}) {
    if (fields.text(name_field(kind)).empty()) continue;
    if (named) fields.fail(name_field(kind), "names a second owner; give one");
    named = kind;
  }
  if (!named) fields.fail("key", "or user_id, team_id or customer_id is required");
  const Kind kind = named.value_or(Kind::key);
  return named_record(db, kind, fields, name_field(kind));
}

bool names_an_owner(Fields& fields) {
  const auto is_given = [&](std::string_view name) { return fields.value(name) != nullptr; };
  return is_given("key") || is_given("user_id") || is_given("team_id") || is_given("customer_id");
}

}  // namespace weir::api
