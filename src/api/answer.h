#pragma once

#include <functional>
#include <vector>

#include "accounts/editor.h"
#include "api/router.h"

// A route about accounts is a plain function that runs in a transaction and names the records to
// show. Their rows, which need the ledger, are made afterwards.
namespace weir::api {

struct Answer {
  using Shape = std::function<json::value(json::array rows)>;
  std::vector<Record> records;
  Shape shape;  // Makes the reply from their rows.
};

Actor actor_of(const Call& call);

Handler reading(std::function<Result<Answer>(Call&, Database&)> job);
Handler editing(std::function<Result<Answer>(Call&, Editor&)> job);

Answer plain_answer(json::value reply);
// The record's row, with the members of `more`.
Result<Answer> row_answer(Result<Record> record, json::object more = {});
// `reply`, with the record's row as its member `name`.
Result<Answer> row_answer_in(json::object reply, std::string name, Result<Record> record);

struct Page {
  std::int64_t number = 1;
  std::int64_t size = 0;

  static Page read(Fields& query, std::string_view size_name, std::int64_t usual,
                   std::int64_t most);
  [[nodiscard]] std::int64_t offset() const { return (number - 1) * size; }
  [[nodiscard]] std::int64_t count_for(std::int64_t total) const {
    return (total + size - 1) / size;
  }
  // {total, page, page_size, total_pages}, with the rows as its member `name`.
  [[nodiscard]] json::object reply(std::string_view name, json::array rows,
                                   std::int64_t total) const;
};

// One page of the search, as Page::reply has it. Checks the query.
Result<Answer> page_answer(Database& db, RecordSearch search, Fields& query, std::string name);
// A bare array, as LiteLLM gives for some lists: all of it, or a page if the query asks for one.
Result<Answer> array_answer(Database& db, RecordSearch search, Fields& query);

// `reply` with the owner's row under `name`, its keys and, for a user, its teams. With `only`, of
// those just that key and its team.
Answer owner_answer(Database& db, json::object reply, std::string name, Record owner,
                    std::optional<Owners> only = {});

// `error`, unless it is for a missing field and there is an unknown one. `unread` are the other
// fields of the route.
Error first_fault(Fields& fields, const Error& error,
                  std::initializer_list<std::string_view> unread = {});

// The record that a required field names.
Result<Record> named_record(Database& db, Kind kind, Fields& fields, std::string_view field);
inline constexpr OwnerId kUnknownOwner = kAmountMax;
// For a filter: empty if there is no name, and kUnknownOwner, which matches nothing, if it is
// wrong.
std::optional<OwnerId> filter_id(Database& db, Kind kind, std::string_view name);
// Deletes the records that a required list names, and gives the names. Checks the fields.
Result<json::array> remove_named(Editor& editor, Kind kind, Fields& fields, std::string_view field);

// Whose customer is meant, by team_id, owner_user_id or owner_key. Empty if none is given.
Result<std::optional<OwnerId>> customer_owner(Database& db, Fields& fields);
Result<Record> find_customer(Database& db, Fields& fields, std::string_view name);

// By one of key, user_id, team_id and customer_id. With customer_id, team_id says whose it is.
Result<Record> named_owner(Database& db, Fields& fields);
bool names_an_owner(Fields& fields);

}  // namespace weir::api
