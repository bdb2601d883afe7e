#include "protocols/replies.h"

namespace weir::replies {
namespace {

using enum Response::Part;
constexpr Protocol kResponses = Protocol::responses;

const std::string kUsage =
    R"({"input_tokens":100,"input_tokens_details":{"cached_tokens":40,"cache_write_tokens":30},)"
    R"("output_tokens":50,"output_tokens_details":{"reasoning_tokens":20},"total_tokens":150})";
constexpr TokenUsage kCharge{
    .input = 100, .cached = 40, .cache_write = 30, .output = 50, .reasoning = 20};
const std::string kHello =
    R"({"id":"msg_1","type":"message","content":[{"type":"output_text","text":"Hello there"}]})";

std::string object(const std::string& status, const std::string& usage,
                   const std::string& output = kHello) {
  const std::string failure =
      status == "failed" ? R"({"code":"server_error","message":"It broke"})" : "null";
  return R"({"id":"resp_1","status":")" + status + R"(","error":)" + failure +
         R"(,"instructions":"Be brief","service_tier":"priority","output":[)" + output +
         R"(],"usage":)" + usage + "}";
}

std::string ends(const std::string& status, const std::string& usage,
                 const std::string& output = kHello) {
  return typed("response." + status, R"(,"response":)" + object(status, usage, output));
}

std::string delta(const std::string& kind, const std::string& text, int number) {
  return typed("response." + kind + ".delta", R"(,"sequence_number":)" + std::to_string(number) +
                                                  R"(,"delta":")" + text + R"(","obfuscation":")" +
                                                  std::string(number, 'x') + "\"");
}

Events says_hello_then(const std::string& last) {
  return {
      typed(
          "response.created",
          R"(,"response":{"id":"resp_1","status":"in_progress","service_tier":"auto","output":[],"usage":null})"),
      delta("output_text", "Hello", 9),
      delta("output_text", " there", 10),
      typed("response.output_text.done", R"(,"text":"Hello there")"),
      typed("response.output_item.done", R"(,"item":)" + kHello),
      last};
}

TEST(ResponsesResponse, ReadsUsageOnEveryKindOfLastEvent) {
  for (const std::string status : {"completed", "incomplete", "failed"}) {
    const Reply reply = stream(kResponses, says_hello_then(ends(status, kUsage)));
    EXPECT_EQ(reply.parts, (Parts{content, content, content, content, content,
                                  status == "failed" ? error : end}));
    expect_charge(reply, kCharge);
    EXPECT_EQ(reply->id(), "resp_1");
    EXPECT_EQ(reply->service_tier(), "priority");
    EXPECT_EQ(reply->restated_error(), "");
  }
}

TEST(ResponsesResponse, CountsTextOnceWhenUsageIsNull) {
  for (const std::string status : {"completed", "incomplete", "failed"}) {
    const Reply reply = stream(kResponses, says_hello_then(ends(status, "null")));
    EXPECT_FALSE(reply->usage());
    EXPECT_EQ(reply->count_output(), tokens("Hello there"));
  }
  EXPECT_EQ(stream(kResponses, {ends("completed", "null")})->count_output(), tokens("Hello there"));
  EXPECT_EQ(whole(kResponses, object("completed", "null"))->count_output(), tokens("Hello there"));
}

TEST(ResponsesResponse, CountsToolCallsAndReasoningButNotAudio) {
  const Reply reply =
      stream(kResponses, {delta("reasoning_summary_text", "Plan ", 1),
                          delta("audio", "UklGRiQAAABXQVZF", 2), delta("audio", "UklG", 3),
                          typed("response.output_item.added",
                                R"(,"item":{"type":"function_call","name":"look","arguments":""})"),
                          delta("function_call_arguments", R"({\"a\":1})", 4)});
  EXPECT_EQ(reply->count_output(), tokens(R"(Plan look{"a":1})"));
  EXPECT_EQ(reply->closing_event(true), "");
}

TEST(ResponsesResponse, RestatesAnErrorEventAsAFailureWithTheProvidersCode) {
  const std::string details = R"("code":"context_length_exceeded","message":"Too long")";
  for (const std::string& fields : {"," + details, R"(,"error":{)" + details + "}"}) {
    const Reply reply = stream(kResponses, {typed("error", fields)});
    EXPECT_EQ(reply.last(), error);
    EXPECT_EQ(reply->count_output(), 0);
    EXPECT_TRUE(reply->restated_error().starts_with("event: response.failed\n"));
    EXPECT_NE(reply->restated_error().find(R"("code":"context_length_exceeded")"),
              std::string::npos);
    EXPECT_NE(reply->restated_error().find("Too long"), std::string::npos);
  }
}

TEST(ResponsesResponse, DoneBeforeTheLastEventIsAFailure) {
  const Reply reply = stream(kResponses, says_hello_then("data: [DONE]"));
  EXPECT_EQ(reply.last(), error);
  EXPECT_NE(reply->restated_error(), "");
}

TEST(ResponsesResponse, FollowsABackgroundResponse) {
  for (const std::string status : {"queued", "in_progress"}) {
    const Reply reply = whole(kResponses, object(status, kUsage));
    EXPECT_EQ(reply.last(), pending);
    EXPECT_EQ(reply->id(), "resp_1");
    EXPECT_FALSE(reply->usage());
  }
  for (const std::string status : {"completed", "incomplete", "cancelled", "failed"}) {
    const Reply reply = whole(kResponses, object(status, kUsage));
    EXPECT_EQ(reply.last(), status == "failed" ? error : content);
    EXPECT_EQ(reply->was_cancelled(), status == "cancelled");
    expect_charge(reply, kCharge);
  }
}

TEST(ResponsesResponse, AStoredResponseReadAgainAddsNothing) {
  Reply reply = stream(kResponses, says_hello_then(ends("completed", kUsage)));
  const std::string stored = object("completed", kUsage);
  const std::string padded = stored + std::string(http::kBodyPadding, ' ');
  EXPECT_EQ(reply.response->read_whole({padded.data(), stored.size()}), content);
  expect_charge(reply, kCharge);
}

TEST(ResponsesResponse, ChargesACompaction) {
  expect_charge(
      whole(kResponses, R"({"object":"response.compaction","output":[],"usage":)" + kUsage + "}"),
      kCharge);
}

TEST(ResponsesResponse, CountsSearchesButNotPagesOpenedOrFailures) {
  const auto call = [](const std::string& status, const std::string& action) {
    return R"({"type":"web_search_call","status":")" + status + R"(","action":{"type":")" + action +
           "\"}}";
  };
  const std::string search = call("completed", "search");
  const std::string output =
      search + "," + call("completed", "open_page") + "," + call("failed", "search") + "," + search;
  EXPECT_EQ(whole(kResponses, object("completed", kUsage, output))->usage()->searches, 2);
  const std::string done = typed("response.output_item.done", R"(,"item":)" + search);
  EXPECT_EQ(stream(kResponses, {done, done, ends("completed", kUsage, output)})->usage()->searches,
            2);
  EXPECT_EQ(stream(kResponses, {done})->count_searches(), 1);
}

}  // namespace
}  // namespace weir::replies
