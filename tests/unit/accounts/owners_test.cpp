#include "accounts/fixture.h"

namespace weir::test {
namespace {

using testing::ElementsAre;

class Keys : public AccountsTest {
 protected:
  Result<IssuedKey> regenerate(const IssuedKey& old, const std::string& fields) {
    return edit(
        [&](Editor& editor) { return regenerate_key(editor, old.record, object_of(fields)); });
  }
};

TEST_F(Keys, TheMasterKeyIsAnAdminUnderTheGatewaysLimitsOnly) {
  config.limits = {limit_of(20 * kDollar, Unit::usd, "day")};
  ASSERT_TRUE(reload());
  const Caller master = authenticate(kMaster).value();
  EXPECT_EQ(master.role, Role::admin);
  EXPECT_EQ(master.max_priority, Priority::critical);
  ASSERT_EQ(master.parties.all.size(), 1);
  EXPECT_THAT(limits_of(master.parties.all[0]), ElementsAre("$20 per day"));
}

TEST_F(Keys, AHashIdentifiesButNeverAuthenticates) {
  const IssuedKey made = key();
  EXPECT_EQ(cause_of(authenticate(made.record.name)), Cause::invalid_key);
  EXPECT_EQ(cause_of(authenticate("")), Cause::invalid_key);
  EXPECT_EQ(accounts->identify(made.record.name, kNoon)->parties.owners.key, made.record.id);
  EXPECT_EQ(cause_of(accounts->identify("sk-never", kNoon)), Cause::not_found);
}

TEST_F(Keys, CountAgainstTheirTeamAndUserAlsoAfterARestart) {
  create(Kind::team, "t", "{'tpm_limit':900,'models':['a*','b'],'priority':'critical'}");
  create(Kind::user, "u", "{'max_budget':0.15,'priority':'low'}");
  const IssuedKey made = key("{'user_id':'u','team_id':'t','rpm_limit':5,'models':['a1','c']}");
  ASSERT_TRUE(restart());
  const Caller who = caller(made);
  ASSERT_EQ(who.parties.all.size(), 4);
  EXPECT_THAT(limits_of(who.parties.all[1]), ElementsAre("900 tokens per minute"));
  EXPECT_THAT(limits_of(who.parties.all[2]), ElementsAre("$0.15 in total"));
  EXPECT_THAT(limits_of(who.parties.all[3]), ElementsAre("5 requests per minute"));
  EXPECT_EQ(who.max_priority, Priority::low);
  EXPECT_TRUE(who.may_use("a1"));
  EXPECT_FALSE(who.may_use("b"));
  EXPECT_FALSE(who.may_use("c"));
}

TEST_F(Keys, TakeLiteLlmsSpecialModelNames) {
  create(Kind::team, "t");
  create(Kind::user, "u", "{'models':['no-default-models']}");
  EXPECT_TRUE(caller(key("{'models':['all-proxy-models']}")).may_use("a"));
  EXPECT_FALSE(caller(key("{'user_id':'u'}")).may_use("a"));
  EXPECT_TRUE(caller(key("{'user_id':'u','team_id':'t'}")).may_use("a"));
}

TEST_F(Keys, ExpireOnTheMicrosecondAndCanStillBeSettled) {
  const IssuedKey made = key("{'duration':'30s'}");
  clock.advance(30s - 1us);
  EXPECT_TRUE(authenticate(made.secret));
  clock.advance(1us);
  EXPECT_EQ(cause_of(authenticate(made.secret)), Cause::invalid_key);
  EXPECT_TRUE(accounts->identify(made.secret, clock.now()));
  ASSERT_TRUE(update(made.record.id, "{'duration':'-1'}"));
  EXPECT_TRUE(authenticate(made.secret));
}

TEST_F(Keys, RegeneratingKeepsTheIdAndEndsTheOldSecretAfterItsGrace) {
  const IssuedKey old = key("{'rpm_limit':5}");
  const IssuedKey fresh = regenerate(old, "{'grace_period':'1h'}").value();
  ASSERT_TRUE(restart());
  EXPECT_EQ(party(fresh).id, old.record.id);
  EXPECT_EQ(party(old).id, old.record.id);
  EXPECT_EQ(accounts->name_of(old.record.id), fresh.record.name);
  clock.advance(1h);
  EXPECT_EQ(cause_of(authenticate(old.secret)), Cause::invalid_key);
  EXPECT_TRUE(accounts->identify(old.secret, clock.now()));
  EXPECT_EQ(field_at_fault(try_key("{'key':'" + old.secret + "'}")), "key");
  EXPECT_EQ(field_at_fault(regenerate(fresh, "{'new_key':'sk-master'}")), "new_key");
}

TEST_F(Keys, WithEqualSettingsShareTheirTermsAndRaiseNoRevision) {
  const std::uint64_t revision = accounts->revision();
  const IssuedKey first = key("{'rpm_limit':5,'tpm_limit':9,'metadata':{'a':1}}");
  const IssuedKey second = key("{'tpm_limit':9,'rpm_limit':5,'user_id':'new'}");
  create(Kind::plan, "p");
  EXPECT_EQ(party(first).terms, party(second).terms);
  EXPECT_EQ(accounts->revision(), revision);

  const Party before = party(first);
  const std::uint64_t untouched = party(second).edition;
  ASSERT_TRUE(update(first.record.id, "{'rpm_limit':null}"));
  EXPECT_THAT(limits_of(party(first)), ElementsAre("9 tokens per minute"));
  EXPECT_NE(party(first).edition, before.edition);
  EXPECT_EQ(party(second).edition, untouched);
  EXPECT_GT(accounts->revision(), revision);
}

TEST_F(Keys, ARefusedOrLostEditChangesNothing) {
  const IssuedKey made = key("{'rpm_limit':5}");
  EXPECT_EQ(field_at_fault(try_key("{'user_id':'u','team_id':'none'}")), "team_id");
  EXPECT_EQ(loop.run(read_integer(*store, "SELECT count(*) FROM accounts")).value(), 1);
  faults.fail_after(0);
  EXPECT_EQ(cause_of(update(made.record.id, "{'rpm_limit':6}")), Cause::storage_unavailable);
  faults.mend();
  EXPECT_THAT(limits_of(party(made)), ElementsAre("5 requests per minute"));
  EXPECT_EQ(loop.run(read_integer(*store, "SELECT count(*) FROM audit")).value(), 1);
}

TEST_F(Keys, GetDefaultsAndStayUnderCeilings) {
  config.default_key_fields = object_of("{'rpm_limit':7}");
  config.key_field_ceilings = object_of("{'max_budget':10,'duration':'1d'}");
  ASSERT_TRUE(reload());
  const IssuedKey made = key();
  EXPECT_THAT(limits_of(party(made)), ElementsAre("$10 in total", "7 requests per minute"));
  EXPECT_EQ(made.record.expires, kNoon + 24h);
  EXPECT_EQ(field_at_fault(try_key("{'max_budget':10.01}")), "max_budget");
  EXPECT_EQ(field_at_fault(update(made.record.id, "{'duration':'-1'}")), "duration");
}

TEST_F(Keys, ACeilingOnlyLowersOrRefuses) {
  config.key_field_ceilings = object_of("{'rpm_limit':1000}");
  configure_plan("small", "{'rpm_limit':60}");
  configure_plan("large", "{'rpm_limit':5000}");
  create(Kind::budget, "b", "{'rpm_limit':30}");
  const std::string list = "{'limits':[{'unit':'requests','per':'minute','limit':";
  for (const auto& [given, limit] :
       std::vector<std::pair<std::string, std::string>>{{"{}", "1000"},
                                                        {"{'plan':'small'}", "60"},
                                                        {"{'plan':'large'}", "1000"},
                                                        {"{'budget_id':'b'}", "30"},
                                                        {list + "5}]}", "5"}}) {
    EXPECT_THAT(limits_of(party(key(given))), ElementsAre(limit + " requests per minute")) << given;
  }
  EXPECT_EQ(field_at_fault(try_key(list + "1001}]}")), "limits");

  const IssuedKey made = key();
  ASSERT_TRUE(subscribe(made.record.id, "{'id':'1','plan':'small'}"));
  EXPECT_THAT(limits_of(party(made)), ElementsAre("60 requests per minute"));
  ASSERT_TRUE(update(made.record.id, "{'plan':'large','rpm_limit':null}"));
  ASSERT_TRUE(restart());
  EXPECT_THAT(limits_of(party(made)), ElementsAre("1000 requests per minute"));
}

TEST_F(Keys, DefaultsLeaveWhatTheRequestsPlanBudgetOrLimitsGive) {
  config.default_key_fields = object_of("{'rpm_limit':7,'max_budget':1,'budget_duration':'1d'}");
  configure_plan("pro", "{'rpm_limit':60}");
  create(Kind::budget, "b", "{'max_budget':9}");
  EXPECT_THAT(limits_of(party(key("{'plan':'pro'}"))),
              ElementsAre("60 requests per minute", "$1 per day"));
  EXPECT_THAT(limits_of(party(key("{'budget_id':'b'}"))),
              ElementsAre("$9 in total", "7 requests per minute"));
  EXPECT_THAT(limits_of(party(
                  key("{'max_budget':2,'limits':[{'unit':'requests','per':'minute','limit':3}]}"))),
              ElementsAre("3 requests per minute", "$2 per day"));
}

TEST_F(Keys, TakeTheirUsersRoleUnlessTheySayOtherwise) {
  create(Kind::user, "boss", "{'user_role':'proxy_admin'}");
  EXPECT_EQ(caller(key("{'user_id':'boss'}")).role, Role::admin);
  EXPECT_EQ(caller(key("{'user_id':'boss','role':'meter'}")).role, Role::meter);
  EXPECT_EQ(caller(key("{'user_id':'boss','key_type':'llm_api'}")).role, Role::caller);
  EXPECT_EQ(caller(key("{'user_id':'boss','key_type':'read_only'}")).role, Role::read_only);
  const Caller management = caller(key("{'key_type':'management'}"));
  EXPECT_EQ(management.role, Role::caller);
  EXPECT_FALSE(management.may_use("a"));
}

TEST_F(Keys, TheFirstIsMadeOnlyOnce) {
  const std::string secret = loop.run(accounts->create_first_key()).value().value();
  EXPECT_EQ(authenticate(secret)->role, Role::caller);
  ASSERT_TRUE(remove(authenticate(secret)->parties.owners.key));
  EXPECT_EQ(loop.run(accounts->create_first_key()).value(), std::nullopt);
}

TEST_F(Keys, GoWithTheirUserWhoComesBackUnderTheSameId) {
  const OwnerId user = create(Kind::user, "u", "{'rpm_limit':1}");
  const IssuedKey made = key("{'user_id':'u'}");
  EXPECT_EQ(field_at_fault(try_create(Kind::user, "u")), "user_id");
  ASSERT_TRUE(remove(user));
  EXPECT_EQ(accounts->name_of(user), "u");
  EXPECT_EQ(create(Kind::user, "u"), user);
  EXPECT_EQ(cause_of(authenticate(made.secret)), Cause::invalid_key);
  EXPECT_THAT(limits_of(caller(key("{'user_id':'u'}")).parties.all[1]), ElementsAre());
}

class Customers : public AccountsTest {
 protected:
  Result<Caller> calling_for(const IssuedKey& key, std::string_view name) {
    Caller who = caller(key);
    const Result<> added = loop.run(accounts->add_customer(who, name, clock.now()));
    if (!added) return added.error();
    return who;
  }
  OwnerId named(const IssuedKey& key, std::string_view name) {
    return calling_for(key, name).value().parties.owners.customer;
  }
};

TEST_F(Customers, CanBeNamedOnlyByTheirOwnersKeys) {
  const OwnerId team = create(Kind::team, "t");
  const OwnerId ours = create(Kind::customer, "c", "{}", team);
  const OwnerId everyones = create(Kind::customer, "shared");
  const IssuedKey outsider = key("{'user_id':'u'}");
  EXPECT_EQ(named(key("{'team_id':'t'}"), "c"), ours);
  EXPECT_EQ(named(outsider, "c"), kNobody);
  EXPECT_EQ(named(outsider, "shared"), everyones);
}

TEST_F(Customers, OneWithNoOwnerPassesToTheFirstTeamOrUserThatNamesIt) {
  const OwnerId team = create(Kind::team, "t");
  ASSERT_TRUE(remove(create(Kind::customer, "c", "{}", team)));
  const OwnerId id = create(Kind::customer, "c", "{'rpm_limit':1}");
  const IssuedKey loose = key();
  const IssuedKey outsider = key("{'user_id':'u'}");
  EXPECT_EQ(named(loose, "c"), id);
  EXPECT_EQ(named(key("{'team_id':'t','user_id':'u'}"), "c"), id);
  for (int run = 0; run < 2; ++run) {
    EXPECT_EQ(cause_of(calling_for(outsider, "c")), Cause::forbidden);
    EXPECT_EQ(cause_of(calling_for(loose, "c")), Cause::forbidden);
    EXPECT_EQ(named(key("{'team_id':'t'}"), "c"), id);
    ASSERT_TRUE(restart());
  }
  const OwnerId own = create(Kind::customer, "c", "{}", outsider.record.user);
  EXPECT_EQ(named(outsider, "c"), own);
}

TEST_F(Customers, AreRegisteredForEachOwnerOnceADefaultApplies) {
  const IssuedKey first = key("{'user_id':'u'}");
  const IssuedKey stranger = key();
  config.default_customer_limits = {limit_of(kDollar, Unit::usd, "total")};
  ASSERT_TRUE(reload());
  const OwnerId id = named(first, "c");
  ASSERT_TRUE(restart());
  EXPECT_EQ(named(key("{'user_id':'u'}"), "c"), id);
  EXPECT_THAT(named(stranger, "c"), testing::AllOf(testing::Gt(0), testing::Ne(id)));
  EXPECT_THAT(limits_of(calling_for(first, "c")->parties.all.back()), ElementsAre("$1 in total"));
  ASSERT_TRUE(update(id, "{'max_budget':5,'budget_duration':'1d'}"));
  EXPECT_THAT(limits_of(calling_for(first, "c")->parties.all.back()), ElementsAre("$5 per day"));
  EXPECT_EQ(field_at_fault(calling_for(first, std::string(257, 'x'))), "user");
}

TEST_F(Customers, LowerAPriorityButNeverRaiseOne) {
  create(Kind::customer, "vip", "{'priority':'critical'}");
  create(Kind::customer, "free", "{'priority':'low'}");
  create(Kind::customer, "barred", "{'blocked':true}");
  const IssuedKey made = key();
  EXPECT_EQ(calling_for(made, "vip")->max_priority, Priority::normal);
  EXPECT_EQ(calling_for(made, "free")->max_priority, Priority::low);
  EXPECT_EQ(cause_of(calling_for(made, "barred")), Cause::forbidden);
}

}  // namespace
}  // namespace weir::test
