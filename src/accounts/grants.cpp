#include "accounts/grants.h"

#include <fmt/core.h>

#include <algorithm>

#include "accounts/directory.h"
#include "limits/limit_json.h"

namespace weir {
namespace {

// Every call of the owner looks at each of them.
constexpr std::int64_t kLiveGrantsMax = 1000;

// In the order that a limit keeps them.
void put_models(std::vector<std::string> models, Record& grant) {
  std::ranges::sort(models);
  models.erase(std::ranges::unique(models).begin(), models.end());
  if (!models.empty()) grant.fields["models"] = json::array(models.begin(), models.end());
}

Result<Record> read_grant(const Editor& editor, const Record& owner, Fields& fields) {
  Record grant = editor.blank_record(Kind::grant, fields.text("id"), owner.id);
  fields.require({"id", "unit", "amount"});
  const Unit unit = fields.read("unit", read_unit).value_or(Unit::tokens);
  grant.fields["unit"] = name_of(unit);
  if (const auto per = fields.read("per", read_period)) grant.fields["per"] = per->text();
  put_models(fields.read("models", read_models).value_or(std::vector<std::string>{}), grant);
  if (const json::value* given = fields.value("amount")) {
    const Result<std::int64_t> amount = read_amount(*given, unit, "amount");
    if (!amount) fields.fail(amount.error());
    if (amount && *amount == 0) fields.fail("amount", "must be above 0");
    if (amount) grant.fields["amount"] = amount_json(*amount, unit);
  }
  const auto expires_at = fields.time("expires_at");
  const auto after_duration = fields.time_after("duration", editor.now);
  if (expires_at.has_value() == after_duration.has_value()) {
    fields.fail("expires_at", "or duration is required, and not both");
  }
  grant.expires = expires_at.value_or(after_duration.value_or(kNever));
  for (const std::string_view name : {"duration", "reason"}) {
    if (const std::string_view text = fields.text(name); !text.empty()) grant.fields[name] = text;
  }
  grant.fields["starts_at"] = format_time(editor.now);
  if (const Result<> read = fields.check(); !read) return read.error();
  return grant;
}

bool same_request(const Record& first, const Record& second) {
  const Grant a = stored_grant(first, first.fields);
  const Grant b = stored_grant(second, second.fields);
  const std::string_view duration = text_in(first.fields, "duration");
  return first.home == second.home && a.unit == b.unit && a.per == b.per && a.amount == b.amount &&
         a.models == b.models && duration == text_in(second.fields, "duration") &&
         (!duration.empty() || a.expires == b.expires);
}

Result<> check_useful(Editor& editor, const Record& owner, const Grant& grant) {
  if (grant.expires <= editor.now) return invalid("expires_at", "must be in the future");
  const auto terms = editor.directory.terms_of(owner.id, editor.now);
  const auto is_extended = [&](const Limit& limit) { return grant.extends(limit); };
  if (!terms || std::ranges::none_of(terms->limits, is_extended)) {
    return invalid(grant.per ? "per" : "unit",
                   fmt::format("matches no quota of this {}; a grant adds to the owner's own fixed "
                               "or sliding windows of an hour or more that have the same models",
                               name_of(owner.kind)));
  }
  const RecordSearch live{.kind = Kind::grant, .home = owner.id, .expires_after = editor.now};
  if (count_records(editor.db, live) >= kLiveGrantsMax) {
    return Error{Cause::conflict, fmt::format("This {} already has {} grants that have not expired",
                                              name_of(owner.kind), kLiveGrantsMax)};
  }
  return {};
}

}  // namespace

Grant stored_grant(const RecordHead& record, const json::object& fields) {
  Grant grant{.id = record.id,
              .unit = read_unit(fields.at("unit"), "unit").value(),
              .starts = parse_time(text_in(fields, "starts_at")).value_or(kEpoch),
              .expires = record.expires};
  if (const json::value* per = fields.if_contains("per"))
    grant.per = read_period(*per, "per").value();
  if (const json::value* models = fields.if_contains("models")) {
    grant.models = read_models(*models, "models").value();
  }
  grant.amount = read_amount(fields.at("amount"), grant.unit, "amount").value();
  return grant;
}

Record draft_grant(OwnerId owner, std::string id, const Grant& grant, std::string_view reason) {
  Record record{{.kind = Kind::grant, .name = std::move(id), .home = owner}};
  record.expires = grant.expires;
  record.fields = {{"unit", name_of(grant.unit)},
                   {"amount", amount_json(grant.amount, grant.unit)},
                   {"starts_at", format_time(grant.starts)},
                   {"reason", reason}};
  if (grant.per) record.fields["per"] = grant.per->text();
  put_models(grant.models, record);
  return record;
}

void issue_grant(Editor& editor, Record draft) {
  Record record = editor.blank_record(draft.kind, draft.name, draft.home);
  record.expires = draft.expires;
  record.fields = std::move(draft.fields);
  editor.save(record, nullptr, "created");
}

Result<Record> create_grant(Editor& editor, const Record& owner, Fields& fields) {
  Result<Record> grant = read_grant(editor, owner, fields);
  if (!grant) return grant;
  if (Result<Record> first = sole_record(editor.db, Kind::grant, grant->name)) {
    if (same_request(*first, *grant)) return first;
    return Error{Cause::conflict,
                 fmt::format("The grant '{}' exists with other content", grant->name), "id"};
  }
  const Result<> useful = check_useful(editor, owner, stored_grant(*grant, grant->fields));
  if (!useful) return useful.error();
  editor.save(*grant, nullptr, "created");
  return grant;
}

}  // namespace weir
