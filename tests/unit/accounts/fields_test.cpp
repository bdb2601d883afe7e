#include "accounts/fields.h"

#include "accounts/field_rules.h"
#include "accounts/fixture.h"

namespace weir::test {
namespace {

using testing::HasSubstr;

TEST(Json, KeepsEveryKindOfValueAndWritesDecimalsPlainly) {
  const std::string text = R"({"a":[0.15,-3,18446744073709551615,{},[],null,true],"b\n":"é\"x"})";
  EXPECT_EQ(json_text(parse_json(text).value()), text);
}

TEST(Json, ReadsTheNearestDouble) {
  Dice dice{1};
  for (int i = 0; i < 2000; ++i) {
    const double dollars = to_dollars(dice.between(1, kAmountMax));
    EXPECT_EQ(parse_json(json_text(dollars)).value().to_number<double>(), dollars);
  }
}

TEST(Json, RefusesWhatTwoParsersCouldReadDifferently) {
  EXPECT_EQ(field_at_fault(parse_json(R"({"x":{"rpm":1,"r\u0070m":2}})")), "rpm");
  EXPECT_EQ(field_at_fault(parse_json(R"({"max_budget":1e999})")), "max_budget");
  for (const char* text : {"{} {}", "{", "", "{'a':1}", "[1,]", "\"\xff\""}) {
    EXPECT_EQ(cause_of(parse_json(text)), Cause::invalid_request) << text;
  }
}

TEST(Json, NestsUpToItsLimit) {
  const auto nested = [](std::size_t depth) {
    return std::string(depth, '[') + std::string(depth, ']');
  };
  EXPECT_TRUE(parse_json(nested(kJsonDepthMax)));
  EXPECT_THAT(parse_json(nested(kJsonDepthMax + 1)).error().message, HasSubstr("nested"));
}

TEST(Fields, NamesTheFirstProblemWithItsPath) {
  const json::object object = object_of("{'count':1.5,'on':'true'}");
  Fields fields{object, "[3]."};
  EXPECT_EQ(fields.integer("count"), std::nullopt);
  EXPECT_EQ(fields.flag("on"), std::nullopt);
  EXPECT_EQ(field_at_fault(fields.check()), "[3].count");
}

TEST(Fields, AnUnknownFieldComesBeforeAMissingOneAndListsTheOthers) {
  const json::object object = object_of("{'quantity':1}");
  Fields fields{object};
  fields.require({"count"});
  fields.flag("on");
  EXPECT_EQ(fields.check().error().message,
            "quantity is not a known field; the fields are count, on");
}

TEST(Fields, ReadsNumbersAndFlagsFromTextOnlyInAQuery) {
  const json::object object = object_of("{'count':'12','on':'true'}");
  Fields query{object, "", Fields::Source::query};
  EXPECT_EQ(query.integer("count", 1, 12), 12);
  EXPECT_EQ(query.flag("on"), true);
  EXPECT_TRUE(query.check());
  EXPECT_EQ(query.integer("count", 1, 11), std::nullopt);
  EXPECT_EQ(Fields{object}.integer("count"), std::nullopt);
}

TEST(Fields, ADurationIsRightOrAnError) {
  const auto end_of = [](std::string_view duration) {
    const json::object object{{"duration", duration}};
    return Fields{object}.time_after("duration", at("2027-01-31T10:00:00Z"));
  };
  EXPECT_EQ(end_of("100m"), at("2027-01-31T11:40:00Z"));
  EXPECT_EQ(end_of("1w"), at("2027-02-07T10:00:00Z"));
  EXPECT_EQ(end_of("1mo"), at("2027-02-28T10:00:00Z"));
  for (const char* wrong : {"1h30m", "1hr", "60", "1.5h", "daily", "-2d", "", "99999999999999d"}) {
    EXPECT_EQ(end_of(wrong), std::nullopt) << wrong;
  }
}

TEST(FieldRules, NameTheFieldAtFault) {
  for (const auto& [given, field] : std::vector<std::pair<std::string, std::string>>{
           {"{'rpm_limit':-1}", "rpm_limit"},
           {"{'rpm_limit':''}", "rpm_limit"},
           {"{'limits':{}}", "limits"},
           {"{'models':''}", "models"},
           {"{'priority':'urgent'}", "priority"},
           {"{'timezone':'Mars/Olympus'}", "timezone"},
           {"{'plan_expires_at':'soon'}", "plan_expires_at"},
           {"{'plan_changes':[{}]}", "plan_changes"},
           {"{'blocked':'yes'}", "blocked"},
           {"{'spend':1}", "spend"},
           {"{'allowed_routes':['/v1/models']}", "allowed_routes"},
           {"{'metadata':{'model_rpm_limit':{'a':1}}}", "metadata.model_rpm_limit"},
           {"{'user_role':'proxy_admin'}", "user_role"}}) {
    EXPECT_EQ(field_at_fault(check_fields(Kind::key, object_of(given), true)), field) << given;
  }
  EXPECT_THAT(check_fields(Kind::key, object_of("{'rmp_limit':1}"), true).error().message,
              HasSubstr("did you mean rpm_limit?"));
}

TEST(FieldRules, TakeWhatLiteLlmClientsSendByDefault) {
  const json::object given = object_of(
      "{'spend':0,'aliases':{},'config':{},'permissions':{},'allowed_routes':[],'guardrails':null,"
      "'auto_rotate':false,'model_max_budget':{},'key_type':'default','models':[]}");
  EXPECT_TRUE(check_fields(Kind::key, given, true));
}

TEST(FieldRules, AnUpdateRefusesWhatOnlyCreationActsOn) {
  const json::object given = object_of("{'teams':['a']}");
  EXPECT_TRUE(check_fields(Kind::user, given, true));
  EXPECT_EQ(field_at_fault(check_fields(Kind::user, given, false)), "teams");
}

}  // namespace
}  // namespace weir::test
