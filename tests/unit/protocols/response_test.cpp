#include <random>

#include "protocols/delta_pattern.h"
#include "protocols/replies.h"

namespace weir::replies {
namespace {

using enum Response::Part;

constexpr std::array kProtocols{Protocol::chat, Protocol::completions, Protocol::embeddings,
                                Protocol::responses, Protocol::messages};

// One workload, as each provider reports it.
const std::vector<std::pair<Protocol, std::string>> kBodies{
    {Protocol::chat,
     R"({"choices":[{"message":{"content":"a}\n"}}],"usage":{"prompt_tokens":100,"completion_tokens":50,"total_tokens":150,)"
     R"("prompt_tokens_details":{"cached_tokens":40},"completion_tokens_details":{"reasoning_tokens":20}}})"},
    {Protocol::chat,
     R"({"usage":{"prompt_tokens":100,"completion_tokens":30,"total_tokens":150,)"
     R"("prompt_tokens_details":{"cached_tokens":40}},"choices":[{"message":{"content":"a"}}]})"},
    {Protocol::responses,
     R"({"status":"completed","output":[{"content":[{"text":"a"}]}],"usage":{"input_tokens":100,"output_tokens":50,)"
     R"("input_tokens_details":{"cached_tokens":40},"output_tokens_details":{"reasoning_tokens":20}}})"},
    {Protocol::messages,
     R"({"content":[{"text":"a"},{"input":{"b":{}}}],"usage":{"input_tokens":60,"cache_read_input_tokens":40,)"
     R"("output_tokens":50,"output_tokens_details":{"thinking_tokens":20}}})"}};

void expect_sound(const Reply& reply) {
  EXPECT_GE(reply->count_output(), 0);
  if (!reply->usage()) return;
  const TokenUsage& usage = *reply->usage();
  EXPECT_GE(std::min({usage.cached, usage.cache_write_hour, usage.audio_input, usage.reasoning,
                      usage.audio_output, usage.searches}),
            0);
  EXPECT_LE(usage.cache_write_hour, usage.cache_write);
  EXPECT_LE(usage.cached + usage.cache_write + usage.audio_input, usage.input);
  EXPECT_LE(usage.reasoning + usage.audio_output, usage.output);
}

TEST(Response, OneWorkloadCountsTheSameInEveryShape) {
  for (const auto& [protocol, body] : kBodies) {
    expect_charge(whole(protocol, body),
                  {.input = 100, .cached = 40, .output = 50, .reasoning = 20});
  }
}

TEST(Response, ATruncatedBodyIsMalformedWhateverFollowsItInMemory) {
  for (const auto& [protocol, body] : kBodies) {
    for (std::size_t size = 0; size < body.size(); ++size) {
      for (const char padding : {'}', ']', ',', '"', '{', ' ', '\0'}) {
        const Reply reply = whole(protocol, body.substr(0, size), padding);
        ASSERT_EQ(reply.last(), malformed) << body.substr(0, size) << padding;
        ASSERT_FALSE(reply->usage());
        ASSERT_EQ(reply->count_output(), 0);
      }
    }
  }
}

TEST(Response, WhatIsNotAResponseIsMalformed) {
  for (const Protocol protocol : kProtocols) {
    for (const std::string& body :
         Events{"<html>Bad gateway</html>", "\x1f\x8b\x08\xff", "[]", "null", "{}",
                R"({"status":"ok"})",
                R"({"message":"Hello","content":"Hello","choices":7,"usage":{}})",
                R"({"choices":[],"data":[],"output":[],"content":[]}{})"}) {
      const Reply reply = whole(protocol, body);
      EXPECT_EQ(reply.last(), malformed) << name_of(protocol) << body;
      EXPECT_EQ(reply->count_output(), 0);
    }
    EXPECT_EQ(stream(protocol, {unnamed("{\"a\":"), unnamed("oh")}).parts,
              (Parts{malformed, malformed}));
    EXPECT_EQ(whole(protocol, R"({"error":"Oh"})").last(), error);
  }
}

TEST(Response, AbsurdUsageIsNoUsage) {
  for (const Protocol protocol : kProtocols) {
    for (const std::string count :
         {"-1", "1.5", "1e30", "100000001", "99999999999999999999", "\"7\"", "[7]", "true"}) {
      const Reply reply = whole(
          protocol, R"({"usage":{"input_tokens":)" + count +
                        R"(,"output_tokens":5},"choices":[],"data":[],"output":[],"content":[]})");
      EXPECT_EQ(reply.last(), content) << count;
      EXPECT_FALSE(reply->usage()) << count;
    }
  }
}

TEST(Response, PartsStayWithinTheirTotals) {
  expect_charge(whole(Protocol::chat,
                      R"({"usage":{"prompt_tokens":10.0,"completion_tokens":5,"total_tokens":1,
      "prompt_tokens_details":{"cached_tokens":99,"cache_write_tokens":99},"completion_tokens_details":{"reasoning_tokens":99}}})"),
                {.input = 10, .cached = 10, .output = 5, .reasoning = 5});
}

TEST(Response, DeepNestingIsNotFollowed) {
  const std::string nest = std::string(100'000, '[') + std::string(100'000, ']');
  EXPECT_EQ(whole(Protocol::chat, R"({"choices":[{"message":)" + nest + "}]}")->count_output(), 0);
}

TEST(Response, DamagedRepliesNeverGiveUnsoundCounts) {
  std::mt19937 random{11};
  constexpr std::string_view kBytes = "{}[]\",:\\-09en \xff";
  for (int round = 0; round < 20'000; ++round) {
    auto [protocol, body] = kBodies[random() % kBodies.size()];
    const std::string intact = body;
    for (auto edits = 1 + random() % 3; edits > 0; --edits) {
      body.replace(random() % body.size(), random() % 4, random() % 2,
                   kBytes[random() % kBytes.size()]);
    }
    expect_sound(whole(protocol, body, kBytes[random() % kBytes.size()]));
    expect_sound(read_split(protocol, wire({unnamed(intact), unnamed(body)})));
  }
}

TEST(DeltaPattern, MatchesOnlyWhereTheTextAndVaryingValuesDiffer) {
  constexpr std::string_view kEvent = R"({"n":9,"text":"a","index":0})";
  DeltaPattern pattern;
  EXPECT_FALSE(pattern.match(kEvent));
  pattern.learn(kEvent, kEvent.substr(14, 3), std::array{kEvent.substr(5, 1)});
  EXPECT_EQ(pattern.match(R"({"n":10,"text":"b\"\\","index":0   })"), R"("b\"\\")");
  for (const char* other :
       {R"({"n":9,"text":"a","index":1})", R"({"n":9,"text":null,"index":0})",
        R"({"n":,"text":"a","index":0})", R"({"n":9,"text":"a","usage":"b","index":0})",
        R"({"n":9,"text":"a\","index":0})", R"({"n":9,"text":"a\)", R"({"n":9)"}) {
    EXPECT_FALSE(pattern.match(other)) << other;
  }
}

}  // namespace
}  // namespace weir::replies
