#pragma once

#include <gmock/gmock.h>

#include "accounts/accounts.h"
#include "accounts/grants.h"
#include "accounts/keys.h"
#include "accounts/plan_changes.h"
#include "support/test_clock.h"
#include "support/test_limits.h"
#include "support/test_loop.h"
#include "support/test_store.h"

namespace weir::test {

inline constexpr std::string_view kMaster = "sk-master";

inline Time at(std::string_view text) { return parse_time(text).value(); }

// JSON with ' for ", to spare the escapes.
inline json::object object_of(std::string text) {
  std::ranges::replace(text, '\'', '"');
  return parse_json(text).value().as_object();
}

template <typename T>
std::optional<Cause> cause_of(const Result<T>& result) {
  return result ? std::nullopt : std::optional{result.error().cause};
}

template <typename T>
std::string field_at_fault(const Result<T>& result) {
  return cause_of(result) == Cause::invalid_request ? result.error().param : "(not a 400)";
}

inline std::vector<std::string> limits_of(const Party& party) {
  std::vector<std::string> texts;
  for (const Limit& limit : party.terms->limits) texts.push_back(limit.text());
  return texts;
}

// Accounts on a real store, with a clock that stands at noon on 13 January 2027.
class AccountsTest : public testing::Test {
 protected:
  AccountsTest() { restart().value(); }
  ~AccountsTest() override { store->close(); }

  Result<> restart() {
    store.reset();
    store = std::move(Store::open(folder.path).value());
    store->observe(faults);
    auto loaded = Accounts::load(*store, clock, std::make_shared<Config>(config), kMaster);
    if (!loaded) return loaded.error();
    accounts = std::move(*loaded);
    return {};
  }

  Result<> reload() {
    return loop.run(accounts->reconfigure(std::make_shared<Config>(config), std::string{kMaster}));
  }

  void configure_plan(const std::string& name, const std::string& fields) {
    std::vector<Error> problems;
    config.plans[name] = read_plan(name, object_of(fields), "", problems);
    ASSERT_TRUE(problems.empty());
    reload().value();
  }

  template <typename Job>
  auto edit(Job job) {
    std::invoke_result_t<Job, Editor&> result = Error{};
    const Accounts::Edit step = [&](Editor& editor) {
      result = job(editor);
      return result ? Result<>{} : result.error();
    };
    if (const Result<> done = loop.run(accounts->edit(actor, step)); !done) result = done.error();
    return result;
  }

  Result<IssuedKey> try_key(const std::string& fields) {
    return edit([&](Editor& editor) { return create_key(editor, object_of(fields)); });
  }
  IssuedKey key(const std::string& fields = "{}") { return try_key(fields).value(); }

  Result<Record> try_create(Kind kind, std::string_view name, const std::string& fields = "{}",
                            OwnerId home = kGateway) {
    return edit([&](Editor& editor) { return editor.create(kind, name, object_of(fields), home); });
  }
  OwnerId create(Kind kind, std::string_view name, const std::string& fields = "{}",
                 OwnerId home = kGateway) {
    return try_create(kind, name, fields, home).value().id;
  }

  Result<Record> update(OwnerId id, const std::string& fields) {
    return edit([&](Editor& editor) {
      return editor.update(record_by_id(editor.db, id), object_of(fields));
    });
  }

  Result<> remove(OwnerId id) {
    return edit([&](Editor& editor) { return editor.remove(record_by_id(editor.db, id)); });
  }

  Result<Record> subscribe(OwnerId owner, const std::string& text) {
    const json::object given = object_of(text);
    Fields fields{given};
    return edit([&](Editor& editor) {
      return change_plan(editor, record_by_id(editor.db, owner), given, fields);
    });
  }

  Result<Record> grant(OwnerId owner, const std::string& text) {
    const json::object given = object_of(text);
    Fields fields{given};
    return edit([&](Editor& editor) {
      return create_grant(editor, record_by_id(editor.db, owner), fields);
    });
  }

  Result<Caller> authenticate(std::string_view secret) {
    return accounts->authenticate(secret, clock.now());
  }
  Caller caller(const IssuedKey& key) { return authenticate(key.secret).value(); }
  Party party(const IssuedKey& key) { return caller(key).parties.all.back(); }

  TempDirectory folder;
  TestLoop loop;
  TestClock clock;
  CommitFaults faults;
  Config config;
  Actor actor{"tester"};
  std::unique_ptr<Store> store;
  std::unique_ptr<Accounts> accounts;
};

}  // namespace weir::test
