#include "accounts/fixture.h"

namespace weir::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr Period kMonth{Period::Kind::months, 1};

class Plans : public AccountsTest {
 protected:
  Plans() {
    configure_plan("free", "{'rpm_limit':1}");
    configure_plan("pro", "{'rpm_limit':60,'tpm_limit':1000,'after_expiry':'free'}");
    configure_plan("tokyo", "{'timezone':'Asia/Tokyo'}");
  }
  Window month(const IssuedKey& key) {
    return party(key).terms->calendar.window(kMonth, clock.now());
  }
};

TEST_F(Plans, OwnLimitsReplaceTheBudgetsAndThoseThePlans) {
  const OwnerId budget = create(Kind::budget, "b", "{'rpm_limit':30,'max_budget':2}");
  const IssuedKey made = key("{'plan':'pro','budget_id':'b','max_budget':3}");
  EXPECT_THAT(limits_of(party(made)),
              ElementsAre("1000 tokens per minute", "30 requests per minute", "$3 in total"));
  const std::uint64_t edition = party(made).edition;
  ASSERT_TRUE(update(budget, "{'rpm_limit':20}"));
  EXPECT_THAT(limits_of(party(made)), testing::Contains("20 requests per minute"));
  EXPECT_NE(party(made).edition, edition);
  EXPECT_EQ(cause_of(remove(budget)), Cause::conflict);
}

TEST_F(Plans, AnEditReachesItsSubscribersAndNobodyElse) {
  const IssuedKey other = key("{'plan':'pro'}");
  const IssuedKey made = key();
  const OwnerId plan = create(Kind::plan, "mine", "{'rpm_limit':2}");
  ASSERT_TRUE(update(made.record.id, "{'plan':'mine'}"));
  ASSERT_TRUE(restart());
  const std::uint64_t edition = party(made).edition;
  const std::uint64_t others = party(other).edition;
  ASSERT_TRUE(update(plan, "{'rpm_limit':3}"));
  EXPECT_THAT(limits_of(party(made)), ElementsAre("3 requests per minute"));
  EXPECT_NE(party(made).edition, edition);
  EXPECT_EQ(party(other).edition, others);
  configure_plan("pro", "{'rpm_limit':77}");
  EXPECT_NE(party(other).edition, others);
}

TEST_F(Plans, TheDefaultIsForNewOwnersThatNameNone) {
  const IssuedKey earlier = key();
  config.default_plans = {{Scope::key, "free"}, {Scope::user, "pro"}};
  ASSERT_TRUE(reload());
  EXPECT_EQ(caller(earlier).plan, "");
  EXPECT_EQ(caller(key("{'user_id':'u'}")).plan, "free");
  EXPECT_EQ(caller(key("{'user_id':'u','plan':null}")).plan, "pro");
}

TEST_F(Plans, OneInUseCannotBeTakenAway) {
  const OwnerId plan = create(Kind::plan, "mine");
  const IssuedKey made = key("{'plan':'mine'}");
  ASSERT_TRUE(subscribe(made.record.id, "{'id':'c','plan':'tokyo','at':'2027-02-01'}"));
  EXPECT_EQ(cause_of(remove(plan)), Cause::conflict);
  clock.set(at("2027-02-01"));
  EXPECT_TRUE(remove(plan));

  config.plans.erase("tokyo");
  EXPECT_THAT(reload().error().message, HasSubstr("'tokyo'"));
  EXPECT_EQ(caller(made).plan, "tokyo");
  EXPECT_THAT(restart().error().message, HasSubstr("'tokyo'"));
}

TEST_F(Plans, AnExpiryLeadsToTheNextPlanOrToRefusal) {
  const IssuedKey follows = key("{'plan':'pro','plan_expires_at':'2027-02-01'}");
  const IssuedKey ends = key("{'plan':'tokyo','plan_expires_at':'2027-02-01'}");
  clock.set(at("2027-02-01T00:00:00+09:00") - 1us);
  EXPECT_EQ(caller(ends).parties.valid_until, clock.now() + 1us);
  clock.advance(1us);
  EXPECT_EQ(cause_of(authenticate(ends.secret)), Cause::forbidden);

  const Caller before = caller(follows);
  EXPECT_EQ(before.expires_at, at("2027-02-01"));
  clock.set(at("2027-02-01"));
  EXPECT_EQ(caller(follows).plan, "free");
  EXPECT_EQ(caller(follows).expires_at, kNever);
  const std::uint64_t edition = party(follows).edition;
  EXPECT_NE(edition, before.parties.all.back().edition);

  ASSERT_TRUE(accounts->authenticate(follows.secret, clock.now() - 1s));  // A call that has waited.
  EXPECT_EQ(party(follows).edition, edition);

  clock.set(kNoon);
  EXPECT_EQ(caller(follows).plan, "pro");
  EXPECT_NE(party(follows).edition, edition);
  EXPECT_NE(party(follows).edition, before.parties.all.back().edition);
}

TEST_F(Plans, ANodeThatStartsLaterHasTheSameEditions) {
  configure_plan("basic", "{'limits':[{'unit':'tokens','per':'day','limit':1}]}");
  const IssuedKey made = key("{'plan':'basic'}");
  configure_plan("basic", "{'limits':[{'unit':'tokens','per':'day','limit':2}]}");
  ASSERT_TRUE(grant(made.record.id, "{'id':'a','unit':'tokens','amount':7,'duration':'1h'}"));
  const std::uint64_t edition = party(made).edition;
  ASSERT_TRUE(restart());
  EXPECT_EQ(party(made).edition, edition);
}

TEST_F(Plans, AStartDateIsLocalAndAnchorsTheCycle) {
  const IssuedKey made =
      key("{'plan':'pro','plan_starts_at':'2027-01-31','timezone':'America/Los_Angeles'}");
  EXPECT_EQ(cause_of(authenticate(made.secret)), Cause::forbidden);
  clock.set(at("2027-03-01"));
  EXPECT_EQ(month(made),
            (Window{at("2027-02-28T00:00:00-08:00"), at("2027-03-31T00:00:00-07:00")}));
}

TEST_F(Plans, RenewalsFollowTheCycleAndApplyOnce) {
  clock.set(at("2027-01-31T10:00:00Z"));
  const IssuedKey made = key();
  const OwnerId id = made.record.id;
  ASSERT_TRUE(subscribe(id, "{'id':'1','plan':'pro','restart_cycle':true,'extend_by':'1mo'}"));
  EXPECT_EQ(caller(made).expires_at, at("2027-02-28T10:00:00Z"));
  for (int i = 0; i < 2; ++i) {
    ASSERT_TRUE(subscribe(id, "{'id':'2','extend_by':'month'}"));
    EXPECT_EQ(caller(made).expires_at, at("2027-03-31T10:00:00Z"));
    ASSERT_TRUE(restart());
  }
  EXPECT_EQ(cause_of(subscribe(id, "{'id':'2','extend_by':'2mo'}")), Cause::conflict);
  EXPECT_EQ(cause_of(subscribe(key().record.id, "{'id':'2','extend_by':'1mo'}")), Cause::conflict);

  clock.set(at("2027-06-10"));
  ASSERT_TRUE(subscribe(id, "{'id':'3','extend_by':'1mo'}"));
  EXPECT_EQ(caller(made).expires_at, at("2027-07-10"));
  EXPECT_EQ(month(made).end, at("2027-06-30"));
}

TEST_F(Plans, ScheduledChangesApplyInTheOrderOfTheirTimes) {
  const IssuedKey made = key("{'plan':'pro','plan_starts_at':'2027-01-05'}");
  const OwnerId id = made.record.id;
  ASSERT_TRUE(subscribe(id, "{'id':'late','plan':'pro','at':'2027-03-10','restart_cycle':true}"));
  ASSERT_TRUE(subscribe(id, "{'id':'early','plan':'free','at':'2027-02-10'}"));
  ASSERT_TRUE(subscribe(id, "{'id':'never','plan':'tokyo','at':'2027-01-20'}"));
  ASSERT_TRUE(edit([](Editor& editor) { return cancel_plan_change(editor, "never"); }));
  EXPECT_EQ(caller(made).parties.valid_until, at("2027-02-10"));

  clock.set(at("2027-02-10"));
  EXPECT_EQ(caller(made).plan, "free");
  EXPECT_EQ(month(made).start, at("2027-02-05"));
  clock.set(at("2027-03-11"));
  EXPECT_EQ(caller(made).plan, "pro");
  EXPECT_EQ(month(made).start, at("2027-03-10"));
  ASSERT_TRUE(update(id, "{'plan':'tokyo'}"));
  EXPECT_EQ(caller(made).plan, "tokyo");
}

TEST_F(Plans, AFutureStartIsScheduledForAnOwnerThatCanCall) {
  const IssuedKey made = key("{'plan':'free'}");
  ASSERT_TRUE(subscribe(made.record.id,
                        "{'id':'1','plan':'pro','plan_starts_at':'2027-02-10','extend_by':'1mo'}"));
  EXPECT_EQ(caller(made).plan, "free");
  clock.set(at("2027-02-10"));
  EXPECT_EQ(caller(made).plan, "pro");
  EXPECT_EQ(caller(made).expires_at, at("2027-03-10"));
}

TEST_F(Plans, ANewPlanAfterTheExpiryNeedsANewExpiry) {
  for (const std::string plan : {"pro", "tokyo"}) {
    const IssuedKey made = key("{'plan':'" + plan + "','plan_expires_at':'2027-01-01'}");
    const std::string change = "{'id':'" + plan + "','plan':'pro'";
    EXPECT_EQ(field_at_fault(subscribe(made.record.id, change + "}")), "extend_by");
    ASSERT_TRUE(subscribe(made.record.id, change + ",'plan_expires_at':null}"));
    EXPECT_EQ(caller(made).plan, "pro");
  }
}

class Grants : public AccountsTest {
 protected:
  const IssuedKey made = key("{'tpm_limit':5,'limits':[{'unit':'tokens','per':'day','limit':9}]}");
  const OwnerId id = made.record.id;
};

TEST_F(Grants, ComeByExpiryAndLeaveOnceNoWindowShowsThem) {
  const std::uint64_t edition = party(made).edition;
  const OwnerId late = grant(id, "{'id':'a','unit':'tokens','amount':7,'duration':'30d'}")->id;
  const OwnerId soon = grant(id, "{'id':'b','unit':'tokens','amount':8,'duration':'1h'}")->id;
  EXPECT_NE(party(made).edition, edition);
  ASSERT_TRUE(restart());
  const auto has_id = [](OwnerId wanted) { return testing::Field(&Grant::id, wanted); };
  EXPECT_EQ(caller(made).parties.valid_until, kNoon + 1h);
  clock.advance(2h);
  EXPECT_THAT(party(made).terms->grants, ElementsAre(has_id(soon), has_id(late)));
  clock.advance(35 * 24h + 72h);  // Use may be reported 35 days late.
  ASSERT_TRUE(restart());
  EXPECT_THAT(party(made).terms->grants, ElementsAre(has_id(late)));
  EXPECT_GT(key().record.id, soon);
}

TEST_F(Grants, ARepeatAddsNothingAndOtherContentConflicts) {
  const std::string request = "{'id':'a','unit':'tokens','amount':7,'duration':'1d'}";
  const OwnerId first = grant(id, request)->id;
  clock.advance(1h);
  EXPECT_EQ(grant(id, request)->id, first);
  EXPECT_EQ(party(made).terms->grants.size(), 1);
  EXPECT_EQ(cause_of(grant(id, "{'id':'a','unit':'tokens','amount':8,'duration':'1d'}")),
            Cause::conflict);
  EXPECT_EQ(cause_of(grant(key().record.id, request)), Cause::conflict);
}

TEST_F(Grants, ThatCouldNeverBeSpentAreRefused) {
  for (const auto& [rest, field] : std::vector<std::pair<std::string, std::string>>{
           {"'unit':'usd','amount':1,'duration':'1d'", "unit"},
           {"'unit':'tokens','per':'minute','amount':1,'duration':'1d'", "per"},
           {"'unit':'tokens','amount':0,'duration':'1d'", "amount"},
           {"'unit':'tokens','amount':1.5,'duration':'1d'", "amount"},
           {"'unit':'tokens','amount':1,'expires_at':'2027-01-01'", "expires_at"},
           {"'unit':'tokens','amount':1", "expires_at"}}) {
    EXPECT_EQ(field_at_fault(grant(id, "{'id':'a'," + rest + "}")), field) << rest;
  }
  EXPECT_TRUE(party(made).terms->grants.empty());
}

}  // namespace
}  // namespace weir::test
