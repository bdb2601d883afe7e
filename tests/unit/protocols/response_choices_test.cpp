#include "protocols/replies.h"

namespace weir::replies {
namespace {

using enum Response::Part;
constexpr Protocol kChat = Protocol::chat;
const std::string kDone = "data: [DONE]";

std::string usage(int input, int output, const std::string& more = "") {
  return R"("usage":{"prompt_tokens":)" + std::to_string(input) + R"(,"completion_tokens":)" +
         std::to_string(output) + R"(,"total_tokens":)" + std::to_string(input + output) + more +
         "}";
}

std::string chunk(const std::string& choices, const std::string& rest = R"("usage":null)") {
  return unnamed(R"({"id":"c1","created":1,"choices":[)" + choices + "]," + rest + "}");
}

std::string says(const std::string& text, int index = 0) {
  return R"({"index":)" + std::to_string(index) + R"(,"delta":{"content":")" + text +
         R"("},"finish_reason":null})";
}

std::string stops(int index = 0, const std::string& reason = "stop") {
  return R"({"index":)" + std::to_string(index) + R"(,"delta":{},"finish_reason":")" + reason +
         "\"}";
}

const std::string kDetailed = usage(100, 50, R"(,
    "prompt_tokens_details":{"cached_tokens":40,"cache_write_tokens":30,"audio_tokens":5},
    "completion_tokens_details":{"reasoning_tokens":20,"audio_tokens":7,"rejected_prediction_tokens":3})");

TEST(ChatResponse, TakesDetailsAsPartsOfTheTotals) {
  const Reply reply =
      whole(kChat, R"({"id":"c1","choices":[{"message":{"content":"Hi"}}],"service_tier":"flex",)" +
                       kDetailed + "}");
  EXPECT_EQ(reply.last(), content);
  expect_charge(reply, {100, 40, 30, 5, 50, 20, 7});
  EXPECT_EQ(reply->id(), "c1");
  EXPECT_EQ(reply->service_tier(), "flex");
}

TEST(ChatResponse, FindsTheUsageChunk) {
  const Reply reply = stream(kChat, {chunk(says("Hel")), chunk(says("lo")), chunk(stops()),
                                     chunk("", usage(9, 2)), kDone});
  EXPECT_EQ(reply.parts, (Parts{content, content, content, only_usage, end}));
  expect_charge(reply, {.input = 9, .output = 2});
}

TEST(ChatResponse, CountsWhatACutStreamDelivered) {
  const Reply reply = stream(
      kChat,
      {chunk(R"({"delta":{"reasoning":"Think","reasoning_content":"Think"}})"),
       chunk(R"({"delta":{"reasoning":" more","reasoning_content":" more"}})"),
       chunk(says(R"( \"caf\u00e9\"\n)"), R"("obfuscation":"a1b2c3")"),
       chunk(says(R"(日本\\)"), R"("obfuscation":"zzzzzzzzzzzzzzzz")"),
       chunk(R"({"delta":{"tool_calls":[{"id":"t","function":{"name":"f","arguments":"{}"}}]}})")});
  EXPECT_FALSE(reply->usage());
  EXPECT_EQ(reply->count_output(), tokens("Think more \"café\"\n日本\\f{}"));
  EXPECT_EQ(reply->closing_event(true), "");
}

TEST(ChatResponse, CountsALongStreamAsOneText) {
  Events events;
  std::string text;
  for (int word = 0; word < 12'000; ++word) {
    const std::string piece = word % 3 == 0   ? " measur"
                              : word % 3 == 1 ? "ing "
                                              : std::to_string(word);
    events.push_back(chunk(says(piece)));
    text += piece;
  }
  EXPECT_EQ(read_split(kChat, wire(events))->count_output(), tokens(text));
}

TEST(ChatResponse, CountsAWholeResponseWithNoUsage) {
  const Reply reply =
      whole(kChat, R"({"choices":[{"message":{"role":"assistant","content":"One\ntwo" }}]})");
  EXPECT_EQ(reply.last(), content);
  EXPECT_FALSE(reply->usage());
  EXPECT_EQ(reply->count_output(), tokens("One\ntwo"));
}

TEST(ChatResponse, SurvivesASurrogatePairSplitBetweenChunks) {
  const Reply reply = stream(kChat, {chunk(says(R"(\ud83d)")), chunk(says(R"(\ude00)")), kDone});
  EXPECT_EQ(reply.parts, (Parts{content, content, end}));
  EXPECT_GT(reply->count_output(), 0);
}

TEST(ChatResponse, ClosesAStreamOnlyOnceEveryChoiceHasFinished) {
  Events events{chunk(says("a", 0)), chunk(says("b", 1)), chunk(stops(0))};
  EXPECT_EQ(stream(kChat, events)->closing_event(true), "");
  events.push_back(chunk(stops(1)));
  EXPECT_EQ(stream(kChat, events)->closing_event(true), "data: [DONE]\n\n");
  EXPECT_EQ(stream(kChat, events)->closing_event(false), "");
  events.push_back(chunk("", usage(1, 2)));
  EXPECT_EQ(stream(kChat, events)->closing_event(false), "data: [DONE]\n\n");
}

TEST(ChatResponse, AzuresFirstChunkIsNotTheUsageChunk) {
  const Reply reply =
      stream(kChat, {unnamed(R"({"id":"","model":"","choices":[],"prompt_filter_results":[{}]})"),
                     chunk(says("Hi")), chunk("", usage(9, 1))});
  EXPECT_EQ(reply.parts, (Parts{content, content, only_usage}));
  EXPECT_EQ(reply->id(), "c1");
  expect_charge(reply, {.input = 9, .output = 1});
}

TEST(ChatResponse, VllmsRunningTotalsAreNotSummed) {
  Events events{chunk(says("a"), usage(9, 1)), chunk(says("b"), usage(9, 2))};
  expect_charge(stream(kChat, events), {.input = 9, .output = 2});
  events.push_back(chunk(says("c")));
  EXPECT_FALSE(stream(kChat, events)->usage_is_current());
}

TEST(ChatResponse, LlamaCppsTimingsAreNotUsage) {
  const std::string timings = R"(,"timings":{"prompt_n":2,"cache_n":7,"predicted_n":1})";
  const Reply reply = stream(kChat, {chunk(says("a")), chunk(stops(), usage(9, 1) + timings)});
  EXPECT_EQ(reply.last(), content);
  expect_charge(reply, {.input = 9, .output = 1});
}

TEST(ChatResponse, ReadsDeepSeeksCacheHitsAndKeepAlives) {
  const std::string hits =
      usage(9, 1, R"(,"prompt_cache_hit_tokens":6,"prompt_cache_miss_tokens":3)");
  const TokenUsage expected{.input = 9, .cached = 6, .output = 1};
  expect_charge(stream(kChat, {": keep-alive", chunk(says("a")), chunk(stops(), hits)}), expected);
  expect_charge(whole(kChat, "\n\n\r\n{\"choices\":[]," + hits + "}\n"), expected);
}

TEST(ChatResponse, CountsGroqsUsageOnce) {
  const std::string groq = R"("x_groq":{"id":"req_1",)" + usage(9, 1) + "}";
  for (const std::string& rest : {groq, groq + "," + usage(9, 1), groq + R"(,"usage":null)"}) {
    expect_charge(stream(kChat, {chunk(says("a")), chunk(stops(), rest)}),
                  {.input = 9, .output = 1});
  }
}

TEST(ChatResponse, RestatesErrorsThatSdksWouldMiss) {
  const Reply groq = stream(kChat, {chunk(stops(), R"("x_groq":{"error":"over_capacity"})")});
  EXPECT_EQ(groq.last(), error);
  EXPECT_NE(groq->restated_error().find("over_capacity"), std::string::npos);
  for (const std::string& event :
       {chunk(stops(0, "error")), std::string{"event: error\ndata: oh"}}) {
    const Reply reply = stream(kChat, {event});
    EXPECT_EQ(reply.last(), error);
    EXPECT_TRUE(reply->restated_error().starts_with(R"(data: {"error":{)"));
  }
}

TEST(ChatResponse, ReadsOpenRoutersCommentsUsageAndErrors) {
  expect_charge(stream(kChat, {": OPENROUTER PROCESSING", chunk(says("a")), chunk(stops()),
                               chunk(says(""), usage(9, 1, R"(,"cost":0.0004)")), kDone}),
                {.input = 9, .output = 1});
  const std::string no_credit = R"("error":{"code":402,"message":"No credit"})";
  EXPECT_EQ(whole(kChat, "{" + no_credit + "}").last(), error);
  const Reply failed = stream(kChat, {chunk(says("a")), chunk(says("No credit left"), no_credit)});
  EXPECT_EQ(failed.last(), error);
  EXPECT_EQ(failed->restated_error(), "");
  EXPECT_EQ(failed->count_output(), 1);
}

TEST(ChatResponse, FindsGeminisThinkingInTheTotal) {
  const std::string running =
      R"("usage":{"prompt_tokens":9,"completion_tokens":1,"total_tokens":103})";
  expect_charge(stream(kChat, {chunk(says(""), usage(9, 0)), chunk(says("a"), running), kDone}),
                {.input = 9, .output = 94, .reasoning = 93});
}

TEST(CompletionsResponse, SkipsOllamasZeros) {
  Events events{chunk(R"({"text":"Hel"})", usage(0, 0)), chunk(R"({"text":"lo"})", usage(0, 0))};
  const Reply cut = stream(Protocol::completions, events);
  EXPECT_FALSE(cut->usage());
  EXPECT_EQ(cut->count_output(), tokens("Hello"));
  events.push_back(chunk("", usage(4, 2)));
  expect_charge(stream(Protocol::completions, events), {.input = 4, .output = 2});
  expect_charge(whole(Protocol::completions, R"({"choices":[{"text":"a"}],)" + usage(4, 1) + "}"),
                {.input = 4, .output = 1});
}

std::string vectors(int numbers) {
  std::string item = R"({"index":0,"embedding":[0.5)";
  for (int number = 1; number < numbers; ++number) item += ",-0.25";
  return R"("data":[)" + item + "]}," + item + "]}\n]";
}

TEST(EmbeddingsResponse, FindsUsageOnEitherSideOfTheVectors) {
  const std::string used = R"("usage":{"prompt_tokens":8,"total_tokens":8})";
  for (const std::string& list : {vectors(2), vectors(2'000)}) {
    for (const std::string& fields :
         {list + "," + used, used + "," + list, list + R"(,"usage":{"total_tokens":8})",
          R"("model":"m[1]",)" + list + "," + used, list + "," + used + R"(,"notes":[{}])",
          R"("notes":[],)" + used + "," + list}) {
      const Reply reply = whole(Protocol::embeddings, "{" + fields + "}");
      EXPECT_EQ(reply.last(), content);
      expect_charge(reply, {.input = 8});
    }
    const Reply unreported = whole(Protocol::embeddings, "{" + list + "}");
    EXPECT_EQ(unreported.last(), content);
    EXPECT_FALSE(unreported->usage());
  }
}

TEST(EmbeddingsResponse, NoticesWhereverItIsCut) {
  const std::string body = R"({"usage":{"prompt_tokens":8},)" + vectors(400) + "}";
  for (std::size_t size = 0; size < body.size(); ++size) {
    ASSERT_EQ(whole(Protocol::embeddings, body.substr(0, size)).last(), malformed) << size;
  }
}

}  // namespace
}  // namespace weir::replies
