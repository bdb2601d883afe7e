#include "protocols/replies.h"
#include "tokens/price_list.h"

namespace weir::replies {
namespace {

using enum Response::Part;
constexpr Protocol kMessages = Protocol::messages;

const std::string kInput =
    R"("input_tokens":30,"cache_read_input_tokens":40,"cache_creation_input_tokens":30,)"
    R"("cache_creation":{"ephemeral_5m_input_tokens":10,"ephemeral_1h_input_tokens":20})";
const std::string kStop = typed("message_stop");

std::string message(const std::string& usage, const std::string& blocks = "") {
  return R"({"id":"msg_1","type":"message","content":[)" + blocks +
         R"(],"stop_reason":null,"usage":{)" + usage + "}}";
}

std::string starts(const std::string& usage = kInput) {
  return typed("message_start", R"(,"message":)" + message(usage + R"(,"output_tokens":1)"));
}

std::string delta(const std::string& field, const std::string& text) {
  return typed("content_block_delta", R"(,"index":0,"delta":{")" + field + R"(":")" + text + "\"}");
}

std::string reports(const std::string& usage) {
  return typed("message_delta", R"(,"delta":{"stop_reason":"end_turn"},"usage":{)" + usage + "}");
}

std::string iteration(const std::string& type, const std::string& model, int input, int output) {
  return R"({"type":")" + type + R"(","model":)" + model + R"(,"input_tokens":)" +
         std::to_string(input) + R"(,"output_tokens":)" + std::to_string(output) + "}";
}

TEST(MessagesResponse, AddsUpTheThreeKindsOfInput) {
  const std::string output = R"("output_tokens":50,"output_tokens_details":{"thinking_tokens":20})";
  const TokenUsage expected{.input = 100,
                            .cached = 40,
                            .cache_write = 30,
                            .output = 50,
                            .reasoning = 20,
                            .cache_write_hour = 20};
  expect_charge(whole(kMessages, message(kInput + "," + output)), expected);
  const Reply reply =
      stream(kMessages, {starts(), typed("ping"), delta("text", "Hi"), reports(output), kStop});
  EXPECT_EQ(reply.parts, (Parts{content, content, content, content, end}));
  expect_charge(reply, expected);
  EXPECT_EQ(reply->id(), "msg_1");
  expect_charge(
      whole(
          kMessages,
          message(
              R"("input_tokens":5,"cache_read_input_tokens":null,"cache_creation":null,"output_tokens":0)")),
      {.input = 5});
}

TEST(MessagesResponse, OverwritesWithEachDeltaAndNeverAdds) {
  const Reply reply = stream(
      kMessages,
      {starts(), reports(R"("output_tokens":7)"),
       reports(
           R"("input_tokens":500,"cache_read_input_tokens":null,"cache_creation_input_tokens":60,"output_tokens":9,)"
           R"("server_tool_use":{"web_search_requests":2,"web_fetch_requests":5})")});
  expect_charge(reply, {.input = 600,
                        .cached = 40,
                        .cache_write = 60,
                        .output = 9,
                        .cache_write_hour = 20,
                        .searches = 2});
  EXPECT_EQ(reply->closing_event(false), wire({kStop}));
}

TEST(MessagesResponse, GivesTheTermsThatPriceIt) {
  const Reply reply =
      stream(kMessages,
             {starts(kInput + R"(,"service_tier":"standard","speed":"fast","inference_geo":"us")"),
              reports(R"("output_tokens":50,"server_tool_use":{"web_search_requests":2})"), kStop});
  const PriceTerms terms{
      .service_tier = reply->service_tier(), .fast = reply->fast(), .us_only = reply->us_only()};
  EXPECT_EQ(terms.service_tier, "standard");
  const auto tariff = PriceList::built_in()->find("anthropic", "claude-opus-5").tariff;
  // 30 x $5 + 40 x $0.50 + 10 x $6.25 + 20 x $10 + 50 x $25 a million, times 2.2, and two cents.
  EXPECT_EQ(tariff->price(100, terms).cost(*reply->usage()), 3'701'500 + 20'000'000);
}

TEST(MessagesResponse, TheFirstReportDoesNotCoverACutStream) {
  const std::string results =
      typed("content_block_start",
            R"(,"content_block":{"type":"web_search_tool_result","content":[{"title":"A page"}]})");
  const Reply reply =
      stream(kMessages,
             {starts(), delta("thinking", "Let me"), delta("thinking", " see"),
              delta("signature", "EqQBCgIYAhIM"),
              typed("content_block_start",
                    R"(,"content_block":{"type":"tool_use","name":" look","input":{}})"),
              delta("partial_json", R"({\"a\")"), results,
              typed("error", R"(,"error":{"type":"overloaded_error","message":"Overloaded"})")});
  EXPECT_EQ(reply.last(), error);
  EXPECT_EQ(reply->restated_error(), "");
  EXPECT_EQ(reply->usage()->input, 100);
  EXPECT_FALSE(reply->usage_is_current());
  EXPECT_EQ(reply->count_output(), tokens(R"(Let me see look{"a")"));
  EXPECT_EQ(reply->count_searches(), 1);
  EXPECT_EQ(reply->closing_event(true), "");
  EXPECT_FALSE(stream(kMessages, {starts()})->usage_is_current());
}

TEST(MessagesResponse, RestatesAnErrorWithNoEventName) {
  const Reply reply = stream(kMessages, {unnamed(R"({"type":"error","error":{"message":"Oh"}})")});
  EXPECT_EQ(reply.last(), error);
  EXPECT_TRUE(reply->restated_error().starts_with("event: error\n"));
}

TEST(MessagesResponse, CountsAWholeResponseWithNoUsage) {
  const Reply reply = whole(
      kMessages,
      message(
          "",
          R"({"type":"text","text":"Use "},{"type":"tool_use","name":"look","input":{"a":"\n"}},{"type":"text","text":"!"})"));
  EXPECT_EQ(reply.last(), content);
  EXPECT_FALSE(reply->usage());
  EXPECT_EQ(reply->count_output(), tokens(R"(Use look{"a":"\n"}!)"));
}

TEST(MessagesResponse, ChargesCompactionsAndAdvisorsThatTheTotalsOmit) {
  const std::string usage =
      R"("input_tokens":10,"output_tokens":5,"server_tool_use":{"web_search_requests":1},"iterations":[)" +
      iteration("compaction", "null", 1000, 100) + "," +
      iteration("advisor_message", R"("big")", 200, 20) + "," +
      iteration("message", R"("small")", 10, 5) + "]";
  for (const Reply& reply :
       {whole(kMessages, message(usage)),
        stream(kMessages, {starts(R"("input_tokens":10)"), reports(usage), kStop})}) {
    expect_charge(reply, {.input = 1210, .output = 125, .searches = 1});
    const auto iterations = reply->iterations();
    ASSERT_EQ(iterations.size(), 3);
    EXPECT_EQ(iterations[0].model, "");
    EXPECT_EQ(iterations[1].model, "big");
    EXPECT_EQ(iterations[1].usage, (TokenUsage{.input = 200, .output = 20}));
    EXPECT_EQ(iterations[2].model, "");
  }
}

TEST(MessagesResponse, ChargesEveryAttemptOfAFallback) {
  const Reply reply =
      whole(kMessages, message(R"("input_tokens":10,"output_tokens":5,"iterations":[)" +
                               iteration("message", R"("first")", 10, 2) + "," +
                               iteration("fallback_message", R"("second")", 10, 5) + "]"));
  expect_charge(reply, {.input = 20, .output = 7});
  ASSERT_EQ(reply->iterations().size(), 2);
  EXPECT_EQ(reply->iterations()[0].model, "first");
  EXPECT_EQ(reply->iterations()[1].model, "second");
}

TEST(MessagesResponse, FallsBackOnTheTotalsIfIterationsMakeNoSense) {
  for (const std::string& list :
       {std::string{}, std::string{"7"}, iteration("message", "null", -1, 5),
        iteration("message", "null", 10, 1)}) {
    const Reply reply = whole(
        kMessages, message(R"("input_tokens":10,"output_tokens":5,"iterations":[)" + list + "]"));
    expect_charge(reply, {.input = 10, .output = 5});
    EXPECT_TRUE(reply->iterations().empty());
  }
}

}  // namespace
}  // namespace weir::replies
