#include <gmock/gmock.h>

#include "protocols/request_support.h"

namespace weir::testing_requests {
namespace {

using namespace std::chrono_literals;
using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;
using Members = std::vector<std::pair<std::string, std::string>>;

const std::string kThinking = "{'type':'enabled','budget_tokens':8000}";

std::string with_defaults(const Call& call, Members defaults, std::string_view model = "gpt-4o") {
  for (auto& [name, json] : defaults) json = with_quotes(json);
  return call.sent({.defaults = defaults, .chat_cap_field = "max_completion_tokens"}, model);
}

TEST(Rewrite, AddsOnlyTheDefaultsThatTheCallerLeftOut) {
  EXPECT_EQ(with_defaults(chat(",'seed': 1"), {{"seed", "2"}, {"top_p", "0.5"}}),
            "{'model':'m','messages':[],'seed': 1,'top_p':0.5}");
  EXPECT_EQ(with_defaults(chat(",'seed':1"), {{"seed", "2"}, {"stream", "true"}}), "unchanged");
  EXPECT_EQ(with_defaults(chat(",'max_completion_tokens':9"), {{"max_tokens", "99"}}), "unchanged");
  EXPECT_THAT(with_defaults(chat(), {{"max_tokens", "99"}}), EndsWith("[],'max_tokens':99}"));
}

TEST(Rewrite, PutsADefaultWhereItsProtocolHasIt) {
  const Members defaults{{"reasoning_effort", "'low'"}, {"max_tokens", "99"}, {"stop", "'x'"}};
  EXPECT_EQ(with_defaults(responses(), defaults),
            "{'model':'m','reasoning':{'effort':'low'},'max_output_tokens':99}");
  EXPECT_THAT(with_defaults(responses(",'reasoning':{'summary':'auto'}"), defaults),
              HasSubstr("{'summary':'auto','effort':'low'}"));
  EXPECT_THAT(with_defaults(responses(",'reasoning':{'effort':'high'}"), defaults),
              Not(HasSubstr("low")));
  EXPECT_THAT(with_defaults(messages(",'max_tokens':5"), defaults, "claude-opus-5"),
              EndsWith(":5,'stop_sequences':['x'],'output_config':{'effort':'low'}}"));
  EXPECT_THAT(with_defaults(messages(",'max_tokens':5"), defaults, "claude-haiku-4-5"),
              Not(HasSubstr("effort")));
  EXPECT_EQ(with_defaults({Protocol::embeddings, "{'model':'m','input':'a'}"}, defaults),
            "unchanged");
}

TEST(Rewrite, NeverMakesACallInvalidWithThinking) {
  const Members defaults{{"thinking", kThinking}};
  EXPECT_THAT(with_defaults(messages(",'max_tokens':9000"), defaults), HasSubstr(kThinking));
  EXPECT_THAT(with_defaults(messages(",'max_tokens':8000"), defaults), HasSubstr("_tokens':4000}"));
  for (const char* more : {",'max_tokens':1024", ",'max_tokens':9000,'temperature':0",
                           ",'max_tokens':9000,'tool_choice':{'type':'any'}"}) {
    EXPECT_EQ(with_defaults(messages(more), defaults), "unchanged") << more;
  }
  for (const char* end : {"", ",{'role':'user','content':[{'type':'tool_result'}]}"}) {
    const Call call{Protocol::messages,
                    std::string{"{'model':'m','max_tokens':9000,'messages':[{'role':'user'},"
                                "{'role':'assistant','content':'a'}"} +
                        end + "]}"};
    EXPECT_EQ(with_defaults(call, defaults), "unchanged");
  }
  EXPECT_EQ(
      with_defaults(messages(",'max_tokens':9000,'thinking':" + kThinking), {{"temperature", "0"}}),
      "unchanged");
}

TEST(Rewrite, DropsMembersWhereverTheyStand) {
  const std::vector<std::string> dropped{"a", "b", "user", "model"};
  const Call call{Protocol::chat,
                  "{'a':1, 'b':[2], 'model':'m','user':'u', 'messages':[],'b':{} }"};
  EXPECT_EQ(call.sent({.dropped = dropped}), "{ 'model':'m', 'messages':[] }");
  EXPECT_EQ(call.rewritten({.dropped = dropped})->request.customer, "u");
}

TEST(Rewrite, AppliesTheDefaultAndMaximumOutput) {
  const RewriteRules rules{.controls = {.default_output_tokens = 10, .max_output_tokens = 500}};
  EXPECT_EQ(chat().rewritten(rules)->output_cap, 10);
  EXPECT_EQ(responses().rewritten(rules)->request.cap(), 16);
  EXPECT_EQ(chat(",'max_tokens':500").sent(rules), "unchanged");
  EXPECT_EQ(messages(",'max_tokens':0").sent(rules), "unchanged");
  EXPECT_EQ(chat(",'max_tokens':501").rewritten(rules)->output_cap, 500);
  EXPECT_THAT(chat(",'n_predict':900").sent(rules), EndsWith("'n_predict':500,'max_tokens':500}"));
  EXPECT_EQ(chat().rewritten({.controls = {.max_output_tokens = 500}})->request.cap(), 500);
  EXPECT_EQ(chat().sent({.controls = {.max_output_tokens = 500}, .model_max_output = 400}),
            "unchanged");
  EXPECT_EQ(Call(Protocol::responses, "{'model':'m'}", true).sent(rules), "unchanged");
}

TEST(Rewrite, FitsThinkingUnderTheMaximum) {
  const Call call =
      messages(",'max_tokens':9000,'thinking':" + kThinking +
               ",'context_management':{'edits':[{'type':'clear_thinking_20251015'}]}");
  const auto under = [&](int max) { return call.sent({.controls = {.max_output_tokens = max}}); };
  EXPECT_THAT(under(8001), HasSubstr("8001,'thinking':" + kThinking));
  EXPECT_THAT(under(8000), HasSubstr("'budget_tokens':4000"));
  EXPECT_THAT(under(1025), HasSubstr("'budget_tokens':1024"));
  EXPECT_THAT(under(1024), EndsWith("1024,'thinking':{'type':'disabled'}}"));
}

RewriteRules caching(OwnerId key, std::chrono::seconds now = 0s) {
  return {.controls = {.prompt_caching = true},
          .provider_takes_cache_key = true,
          .key = key,
          .now = Time{now}};
}

Call asking(Protocol protocol, const std::string& turns, const std::string& more = "") {
  return {protocol, "{'model':'m','max_tokens':5,'messages':[" + turns + "]" + more + "}"};
}

const std::string kMarked = "','cache_control':{'type':'ephemeral'}}";
const std::string kQuestion = "{'role':'user','content':'q'}";

TEST(PromptCaching, MarksAPrefixOnceItsKeyRepeatsIt) {
  const std::string system = ",'system':'" + words(1100) + "'";
  const Call first = asking(Protocol::messages, kQuestion, system);
  const Call second = asking(Protocol::messages, "{'role':'user','content':'r'}", system);
  EXPECT_EQ(first.sent(caching(1)), "unchanged");
  EXPECT_EQ(second.sent(caching(2)), "unchanged");
  EXPECT_THAT(second.sent(caching(1, 300s)),
              EndsWith("'r'}],'system':[{'type':'text','text':'" + words(1100) + kMarked + "]}"));
  EXPECT_EQ(second.sent(caching(1, 601s)), "unchanged");
}

TEST(PromptCaching, MarksARepeatedDocumentButNotTheQuestionAfterIt) {
  const auto about = [](const std::string& question) {
    return asking(Protocol::messages, "{'role':'user','content':[{'type':'text','text':'" +
                                          words(1100) + "'},{'type':'text','text':'" + question +
                                          "'}]}");
  };
  EXPECT_EQ(about("a").sent(caching(3)), "unchanged");
  EXPECT_THAT(about("b").sent(caching(3)), EndsWith(kMarked + ",{'type':'text','text':'b'}]}]}"));
}

TEST(PromptCaching, MarksTheEndOfAConversation) {
  const std::string turns = "{'role':'user','content':'" + words(1100) +
                            "'},{'role':'assistant','content':[{'type':'text','text':'a'},"
                            "{'type':'thinking','thinking':'t'}]}," +
                            kQuestion;
  const std::string sent = asking(Protocol::messages, turns).sent(caching(4));
  EXPECT_THAT(sent, HasSubstr("'a" + kMarked + ",{'type':'thinking','thinking':'t'}"));
  EXPECT_THAT(sent, EndsWith("'q" + kMarked + "]}]}"));
  EXPECT_EQ(asking(Protocol::messages, turns, ",'cache_control':{}").sent(caching(4)), "unchanged");
  EXPECT_EQ(asking(Protocol::messages, turns, ",'tools':[{'cache_control':{}}]").sent(caching(4)),
            "unchanged");
}

TEST(PromptCaching, GivesCallsThatShareAPrefixOneKey) {
  const std::string opening = "{'role':'system','content':'" + words(1100) + "'}," + kQuestion;
  const std::string longer = opening + ",{'role':'assistant','content':'a'}," + kQuestion;
  const auto key_of = [](const std::string& turns, OwnerId owner) -> std::string {
    const auto sent = asking(Protocol::chat, turns).rewritten(caching(owner));
    return sent ? boost::json::parse(sent->request.body).at("prompt_cache_key").as_string().c_str()
                : "";
  };
  EXPECT_EQ(key_of(opening, 5), "");
  const std::string key = key_of(opening, 5);
  EXPECT_NE(key, "");
  EXPECT_EQ(key_of(longer, 5), key);
  EXPECT_THAT(key_of(longer, 6), testing::AllOf(Not(key), Not("")));
  EXPECT_EQ(key_of(kQuestion + ",{'role':'assistant'}," + kQuestion, 5), "");
  EXPECT_EQ(asking(Protocol::chat, longer, ",'prompt_cache_key':'k'").sent(caching(5)),
            "unchanged");
  EXPECT_EQ(asking(Protocol::chat, longer).sent({.controls = {.prompt_caching = true}}),
            "unchanged");
}

}  // namespace
}  // namespace weir::testing_requests
