#include "transfer/importer.h"

#include <algorithm>

#include "accounts/customers.h"
#include "accounts/directory.h"
#include "accounts/members.h"
#include "limits/limit_json.h"

namespace weir {
namespace {

constexpr std::size_t kAccountsPerCommit = 20;
constexpr std::size_t kAccountsPerReport = 2000;

using ImportKey = std::pair<Kind, std::string>;

// A row of imported_accounts.
struct Imported {
  std::string source;
  OwnerId id = kNobody;
  std::string fields;
  Time spent_since;
  Nanodollars spend = 0;
};

std::map<ImportKey, Imported> read_imported(Database& db) {
  std::map<ImportKey, Imported> all;
  Rows rows = db.query("SELECT * FROM imported_accounts");
  while (rows.next()) {
    all[{static_cast<Kind>(rows.integer(0)), std::string{rows.text(1)}}] = {
        std::string{rows.text(2)}, rows.integer(3), std::string{rows.text(4)}, rows.time(5),
        rows.integer(6)};
  }
  return all;
}

// What makes `before` into `after`. Null clears a field.
json::object changes_between(const json::object& before, const json::object& after) {
  json::object changes;
  for (const auto& [name, value] : after) {
    const json::value* old = before.if_contains(name);
    if (old == nullptr || *old != value) changes[name] = value;
  }
  for (const auto& [name, value] : before) {
    if (!after.contains(name)) changes[name] = nullptr;
  }
  return changes;
}

std::optional<json::value> take_field(json::object& fields, std::string_view name) {
  if (!fields.contains(name)) return std::nullopt;
  json::value value = std::move(fields[name]);
  fields.erase(name);
  return value;
}

// LiteLLM makes a row for every name that a call gives, whichever team makes the call.
bool is_only_a_name(const IncomingAccount& account) {
  return account.kind == Kind::customer && account.fields.size() == account.fields.count("blocked");
}

class Importer {
 public:
  Importer(const Incoming& incoming, ImportTarget target, Time now, const CopyProgress& progress)
      : incoming_{incoming}, target_{target}, now_{now}, progress_{progress} {
    report_.remarks = incoming.remarks;
  }

  Task<Result<ImportReport>> run() {
    const auto load = [this](Database& db) -> Result<> {
      imported_ = read_imported(db);
      return {};
    };
    const Result<> loaded = co_await target_.store.read(load);
    if (!loaded) co_return loaded.error();
    const std::vector<ImportKey> gone = gone_from_source();
    const Result<> removed = co_await remove_all(gone, false);
    if (!removed) co_return removed.error();
    const std::span accounts{incoming_.accounts};
    for (std::size_t done = 0; done < accounts.size(); done += kAccountsPerCommit) {
      const Result<> taken = co_await take(
          accounts.subspan(done, std::min(kAccountsPerCommit, accounts.size() - done)));
      if (!taken) co_return taken.error();
      if (done > 0 && done % kAccountsPerReport == 0) {
        progress_("Importing accounts", static_cast<std::int64_t>(done));
      }
    }
    // Only now does no account name them.
    const Result<> unused = co_await remove_all(gone, true);
    if (!unused) co_return unused.error();
    co_return std::move(report_);
  }

 private:
  [[nodiscard]] std::vector<ImportKey> gone_from_source() const {
    std::set<std::pair<Kind, std::string_view>> present;
    for (const IncomingAccount& each : incoming_.accounts) present.emplace(each.kind, each.name);
    std::vector<ImportKey> gone;
    for (const auto& [key, row] : imported_) {
      if (row.source == incoming_.source && !row.fields.empty() && !present.contains(key)) {
        gone.push_back(key);
      }
    }
    return gone;
  }

  Task<Result<>> remove_all(const std::vector<ImportKey>& gone, bool budgets) {
    for (const ImportKey& key : gone) {
      if ((key.first == Kind::budget) != budgets) continue;
      const Accounts::Edit job = [&](Editor& editor) { return remove(editor, key); };
      const Result<> removed = co_await target_.accounts.edit(actor_, job);
      if (removed) continue;
      if (removed.error().cause != Cause::conflict) co_return removed;
      report_.remarks.push_back({.text = removed.error().message + ", so it stays."});
    }
    co_return Result<>{};
  }

  Result<> remove(Editor& editor, const ImportKey& key) {
    const Record record = record_by_id(editor.db, imported_.at(key).id);
    if (!record.deleted) {
      if (Result<> removed = editor.remove(record); !removed) return removed;
      ++report_.counts[key.first].deleted;
    }
    editor.db.execute("UPDATE imported_accounts SET fields = '' WHERE kind = ? AND name = ?",
                      number_of(key.first), key.second);
    return {};
  }

  // Spend is booked once the accounts are in force, since their calendars place it.
  Task<Result<>> take(std::span<const IncomingAccount> accounts) {
    const Accounts::Edit edit = [&](Editor& editor) -> Result<> {
      for (const IncomingAccount& account : accounts) {
        const Result<> applied = apply(editor, account);
        if (applied) continue;
        report_.remarks.push_back(
            {ImportRemark::Weight::left_out, account.text(), applied.error().message + "."});
      }
      return {};
    };
    const Result<> edited = co_await target_.accounts.edit(actor_, edit);
    if (!edited) co_return edited;
    const auto book = [&](Transaction& transaction) {
      for (const IncomingAccount& account : accounts) book_spend(transaction, account);
    };
    co_return co_await target_.store.append(book);
  }

  // An error has changed nothing of the account.
  Result<> apply(Editor& editor, const IncomingAccount& account) {
    if (account.kind == Kind::key && editor.directory.is_master_key(account.name)) return {};
    const ImportKey key{account.kind, account.name};
    const Imported last = imported_.contains(key) ? imported_.at(key) : Imported{};
    const json::object before = stored_object(last.fields);
    const json::object changes = changes_between(before, account.fields);
    ImportCounts& counts = report_.counts[account.kind];
    OwnerId id = last.id;
    if (!last.fields.empty() && changes.empty()) {
      ++counts.unchanged;
      if (last.source == incoming_.source) return {};
    } else {
      Result<Record> record = record_for(editor, account, last);
      if (!record) return record.error();
      const bool is_new = record->updated_at == kEpoch;
      if (!record->deleted) {
        if (Result<> set = change(editor, *record, account, changes, before); !set) return set;
        ++(is_new ? counts.created : counts.updated);
      }
      id = record->id;
    }
    editor.db.execute(
        "INSERT INTO imported_accounts VALUES (?, ?, ?, ?, ?, 0, 0) ON CONFLICT (kind, name) DO "
        "UPDATE SET source = excluded.source, account_id = excluded.account_id, "
        "fields = excluded.fields",
        number_of(account.kind), account.name, incoming_.source, id, json_text(account.fields));
    return {};
  }

  // One that was deleted in weir comes as deleted, and stays so.
  static Result<Record> record_for(Editor& editor, const IncomingAccount& account,
                                   const Imported& last) {
    if (!last.fields.empty()) return record_by_id(editor.db, last.id);
    Result<Record> live = account.kind == Kind::customer
                              ? open_customer(editor.db, account.name)
                              : live_record(editor.db, account.kind, account.name);
    if (live) return live;
    if (account.kind == Kind::key &&
        editor.db.query("SELECT 1 FROM retired_keys WHERE hash = ?", account.name).next()) {
      return Error{Cause::conflict, "It has been regenerated in weir"};
    }
    return editor.start_record(account.kind, account.name, kGateway);
  }

  Result<> change(Editor& editor, Record& record, const IncomingAccount& account,
                  json::object changes, const json::object& before) {
    const Record original = record;
    const bool is_new = record.updated_at == kEpoch;
    const std::optional<json::value> members = take_field(changes, "members");
    const bool changes_block = account.kind == Kind::customer && changes.contains("blocked");
    if (changes.contains("expires")) {
      record.expires = parse_time(text_in(changes, "expires")).value_or(kNever);
    }
    if (!text_in(changes, "key_name").empty()) copy_members(changes, {"key_name"}, record.fields);
    changes.erase("expires");
    changes.erase("key_name");
    drop_taken_alias(editor.db, record, account, changes);
    if (Result<> changed = editor.change(record, changes, is_new); !changed) return changed;
    record.implicit = is_only_a_name(account) && (is_new || record.implicit);
    if (is_new && account.created_at != kEpoch) record.created_at = account.created_at;
    editor.save(record, is_new ? nullptr : &original, is_new ? "created" : "updated");
    if (changes_block) block_customers(editor, account.name, record.blocked).value();
    if (members) replace_members(editor, record, before, *members);
    return {};
  }

  // LiteLLM lets two users share an email.
  void drop_taken_alias(Database& db, const Record& record, const IncomingAccount& account,
                        json::object& changes) {
    const std::string_view field = alias_field(record.kind);
    if (text_in(changes, field).empty()) return;
    const Result<Record> holder = record_by_alias(db, record.kind, text_in(changes, field));
    if (!holder || holder->id == record.id) return;
    changes.erase(field);
    report_.remarks.push_back(
        {.account = account.text(),
         .text = "Left out: " + std::string{field} + ", since another account has it."});
  }

  static void replace_members(Editor& editor, const Record& team, const json::object& before,
                              const json::value& members) {
    if (const json::value* earlier = before.if_contains("members")) {
      for (const json::value& member : earlier->as_array()) {
        const auto user =
            find_record(editor.db, Kind::user, text_in(member.as_object(), "user_id"));
        editor.db.execute("DELETE FROM team_members WHERE team_id = ? AND user_id = ?", team.id,
                          user ? user->id : kNobody);
      }
    }
    add_members(editor, team, members, "members").value();
  }

  // Booked at its period's start, it counts in that period's quota and in no shorter one.
  [[nodiscard]] std::optional<Time> start_of_spending(const IncomingAccount& account,
                                                      const Party& party) const {
    const Result<Period> period = read_budget_duration(json::value(account.spend_period), "");
    if (!period || period->kind == Period::Kind::total) return account.created_at;
    if (!Limit::make(Unit::usd, *period, 0).is_quota()) return std::nullopt;
    return party.terms->calendar.window(*period, now_).start;
  }

  void book_spend(Transaction& transaction, const IncomingAccount& account) {
    if (account.spend == 0) return;
    const std::optional<Imported> booked = booked_for(transaction.db, account);
    if (!booked) return;
    Entry entry{.owners = sole_owner(account.kind, booked->id), .outcome = Outcome::imported};
    Hold hold{target_.quota.bookkeeper(), target_.accounts.parties_of(entry.owners, now_), ""};
    const std::optional<Time> since = start_of_spending(account, hold.parties.all.back());
    if (!since) return;
    entry.cost = account.spend - (booked->spent_since == *since ? booked->spend : 0);
    if (entry.cost <= 0) return;
    entry.id = RequestId::make(*since);
    entry.reason = "spend in LiteLLM";
    if (account.kind == Kind::customer) entry.customer = account.name;
    target_.quota.bookkeeper().charge(transaction, hold, entry);
    transaction.db.execute(
        "UPDATE imported_accounts SET spent_since = ?, spend = ? WHERE kind = ? AND name = ?",
        *since, account.spend, number_of(account.kind), account.name);
    report_.counts[account.kind].spend += entry.cost;
  }

  // Read in the transaction that books, so that two imports at once book it once.
  static std::optional<Imported> booked_for(Database& db, const IncomingAccount& account) {
    Rows row = db.query(
        "SELECT account_id, spent_since, spend FROM imported_accounts WHERE kind = ? AND name = ?",
        number_of(account.kind), account.name);
    if (!row.next()) return std::nullopt;
    return Imported{.id = row.integer(0), .spent_since = row.time(1), .spend = row.integer(2)};
  }

  static Owners sole_owner(Kind kind, OwnerId id) {
    const auto if_a = [&](Kind wanted) { return kind == wanted ? id : kNobody; };
    return {if_a(Kind::key), if_a(Kind::user), if_a(Kind::team), if_a(Kind::customer)};
  }

  const Incoming& incoming_;
  ImportTarget target_;
  Time now_;
  const CopyProgress& progress_;
  Actor actor_{"weir import litellm"};
  std::map<ImportKey, Imported> imported_;  // As the run began.
  ImportReport report_;
};

}  // namespace

Task<Result<ImportReport>> import_accounts(const Incoming& incoming, ImportTarget target, Time now,
                                           const CopyProgress& progress) {
  Importer importer{incoming, target, now, progress};
  co_return co_await importer.run();
}

std::vector<TableShape> tables_read_by_import() {
  const std::set<std::string_view> names{"accounts", "account_needs", "retired_keys",
                                         "team_members", "imported_accounts"};
  std::vector<TableShape> tables = all_tables();
  std::erase_if(tables, [&](const TableShape& table) { return !names.contains(table.name); });
  return tables;
}

}  // namespace weir
