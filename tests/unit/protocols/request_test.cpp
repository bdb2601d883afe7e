#include <gmock/gmock.h>

#include "protocols/request_support.h"

namespace weir::testing_requests {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST(Request, ReadsAChatCall) {
  const Call call = chat(
      ",'stream':true,'stream_options':{'include_usage':true},'max\\u005ftokens':1e2,'n':3,"
      "'best_of':5,'service_tier':'flex','audio':{},'web_search_options':{}");
  EXPECT_EQ(call->model, "m");
  EXPECT_TRUE(call->stream && call->wants_usage && call->has_audio);
  EXPECT_EQ(call->cap(), 100);
  EXPECT_EQ(call->choices, 5);
  EXPECT_EQ(call->service_tier, "flex");
  EXPECT_EQ(call->searches_max, 1);
  EXPECT_FALSE(chat(",'stream':true")->wants_usage);
}

TEST(Request, RefusesInvalidJsonWhereverItIs) {
  for (const char* value : {"tru",
                            "nul",
                            "nullx",
                            "01",
                            "1.",
                            "-",
                            "'a\\x'",
                            "'\\u12'",
                            "'\\ud800'",
                            "'\\udc00'",
                            "'\\ud800\\u0041'",
                            "'a\nb'",
                            "'\xff'",
                            "[1,]",
                            "[1 2]",
                            "{'a'}",
                            "{'a':1,}",
                            "'a':'b'",
                            "{'\\q':1}",
                            "[}",
                            "{'a':[}]"}) {
    EXPECT_THAT(chat(std::string{",'x':"} + value).refusal(), HasSubstr("not a valid JSON"))
        << value;
  }
  for (const char* body : {"", " ", "[]", "1", "{", "{'model':'m','messages':[]}{}"}) {
    EXPECT_THAT(Call(Protocol::chat, body).refusal(), HasSubstr("not a valid JSON")) << body;
  }
  EXPECT_EQ(chat(",'x':'\\ud83d\\ude00 \\\\x \\/\\b\\f\\r'").refusal(), "");
}

TEST(Request, DoesNotReadThePaddingAsJson) {
  const std::string body = with_quotes("{'model':'m','messages':[],'x':{}");
  const std::string padded = body + std::string(64, '}');
  EXPECT_FALSE(read_request(Protocol::chat, {padded.data(), body.size()}));
}

TEST(Request, RefusesWhatIsPastItsLimits) {
  const auto nested = [](int depth) {
    return ",'x':" + repeated("[", depth) + repeated("]", depth);
  };
  EXPECT_EQ(chat(nested(128)).refusal(), "");
  EXPECT_THAT(chat(nested(129)).refusal(), HasSubstr("128 levels"));
  EXPECT_THAT(chat(nested(50'000)).refusal(), HasSubstr("128 levels"));
  EXPECT_THAT(chat(",'x':[" + repeated("0,", 2'000'000) + "0]").refusal(), HasSubstr("values"));
  EXPECT_THAT(responses(",'input':[" + repeated("{},", 100'000) + "{}]").refusal(),
              HasSubstr("100000"));
  EXPECT_THAT(chat(",'user':'" + repeated("u", 257) + "'").refusal(), HasSubstr("256 bytes"));
  EXPECT_THAT(chat(",'models':[" + repeated("'a',", 32) + "'a']").refusal(), HasSubstr("32"));
}

TEST(Request, RefusesNamesThatServersReadDifferently) {
  for (const char* more : {",'model':'n'", ",'Model':'n'", ",'MAX_TOKENS':1",
                           ",'max_to\u212Aens':1", ",'\u017Ftream':true", ",'n':1,'\\u006e':9",
                           ",'Tools':[]", ",'stream_options':{'Include_Usage':true}",
                           ",'stream_options':{'include_usage':true,'include_usage':false}"}) {
    EXPECT_THAT(chat(more).refusal(), HasSubstr("twice or in another case")) << more;
  }
  EXPECT_THAT(responses(",'input':[{'type':'item_reference','id':'a','id':'b'}]").refusal(),
              HasSubstr("twice"));
  EXPECT_THAT(messages(",'max_tokens':1,'fallbacks':[{'model':'a','Model':'b'}]").refusal(),
              HasSubstr("twice"));
  EXPECT_EQ(chat(",'x':1,'x':2,'tools':[{'function':{'type':1,'Type':2}}]").refusal(), "");
}

TEST(Request, NamesTheFieldAtFault) {
  for (const auto& [more, param] : std::vector<std::pair<std::string, std::string>>{
           {",'max_tokens':0", "max_tokens"},
           {",'max_tokens':1.5", "max_tokens"},
           {",'max_tokens':'5'", "max_tokens"},
           {",'n_predict':-1", "n_predict"},
           {",'n':1025", "n"},
           {",'stream':1", "stream"},
           {",'stream_options':[]", "stream_options"},
           {",'stream_options':{'include_usage':1}", "stream_options.include_usage"},
           {",'user':1", "user"}}) {
    EXPECT_EQ(chat(more).read.error().param, param) << more;
  }
  EXPECT_EQ(Call(Protocol::chat, "{'messages':[]}").read.error().param, "model");
  EXPECT_EQ(Call(Protocol::chat, "{'model':'m','messages':'hi'}").read.error().param, "messages");
  EXPECT_EQ(Call(Protocol::embeddings, "{'model':'m'}").read.error().param, "input");
  EXPECT_EQ(messages("").read.error().param, "max_tokens");
  EXPECT_TRUE(Call(Protocol::messages, "{'model':'m','messages':[]}", true).read);
}

TEST(Request, TakesTheLargestCapIfOneIsObeyed) {
  EXPECT_EQ(chat(",'max_tokens':5,'n_predict':900,'max_completion_tokens':7")->cap(), 900);
  EXPECT_EQ(chat(",'n_predict':9,'max_tokens':null")->cap(), std::nullopt);
  EXPECT_EQ(responses(",'max_tokens':9")->cap(), std::nullopt);
  EXPECT_EQ(messages(",'max_tokens':0")->cap(), 0);
}

TEST(Request, KnowsHowFarACapCanBeLowered) {
  const std::string thinking = ",'thinking':{'type':'enabled','budget_tokens':2000}";
  EXPECT_EQ(responses()->cap_min, 16);
  EXPECT_EQ(responses(",'max_output_tokens':5")->cap_min, 5);
  EXPECT_EQ(messages(",'max_tokens':0")->cap_min, 0);
  EXPECT_EQ(messages(",'max_tokens':4000" + thinking)->cap_min, 2001);
  EXPECT_EQ(messages(",'max_tokens':1500" + thinking)->cap_min, 1);
  EXPECT_EQ(chat(thinking)->cap_min, 2001);
}

TEST(Request, MultipliesChoicesByPrompts) {
  const auto choices = [](const std::string& prompt) {
    return Call(Protocol::completions, "{'model':'m','n':2,'best_of':3,'prompt':" + prompt + "}")
        ->choices;
  };
  EXPECT_EQ(choices("'a'"), 3);
  EXPECT_EQ(choices("null"), 3);
  EXPECT_EQ(choices("[1,2,3,4]"), 3);
  EXPECT_EQ(choices("['a','b']"), 6);
  EXPECT_EQ(choices("[[1,2],[3],[4]]"), 9);
  EXPECT_EQ(Call(Protocol::embeddings, "{'model':'m','input':['a','b']}")->choices, 0);
}

TEST(Request, FindsTheCustomerInLiteLlmsOrder) {
  std::string more;
  for (const auto& [member, customer] :
       std::vector<std::pair<std::string, std::string>>{{",'safety_identifier':'d'", "d"},
                                                        {",'metadata':{'user_id':'c'}", "c"},
                                                        {",'litellm_metadata':{'user':'b'}", "b"},
                                                        {",'user':'a'", "a"}}) {
    more.insert(0, member);
    EXPECT_EQ(chat(more)->customer, customer);
  }
}

TEST(Request, TakesClaudeCodesSessionFromItsUserId) {
  const std::string device = repeated("f", 300);
  for (const std::string& id :
       {"user_" + device + "_account__session_s-1",
        "{\\'device_id\\':\\'" + device + "\\',\\'session_id\\':\\'s-1\\'}"}) {
    const Call call = messages(",'max_tokens':1,'metadata':{'user_id':'" + id + "'}");
    EXPECT_EQ(call->session, "s-1");
    EXPECT_EQ(call->customer, "");
  }
  EXPECT_EQ(messages(",'max_tokens':1,'metadata':{'user_id':'{" + device + "'}").refusal(), "");
}

TEST(Request, ReadsWhatMovesAnthropicsPrice) {
  const Call call = messages(
      ",'max_tokens':100,'inference_geo':'us',"
      "'fallbacks':[{'model':'b','max_tokens':900,'speed':'fast'}],"
      "'system':[{'type':'text','text':'s','cache_control':{'type':'ephemeral','ttl':'1h'}}],"
      "'tools':[{'type':'web_search_20250305','max_uses':3},"
      "{'type':'advisor_20260301','model':'c','max_tokens':2000,'max_uses':2}]");
  EXPECT_TRUE(call->fast && call->us_only && call->caches_for_hour);
  EXPECT_THAT(call->other_models, ElementsAre("b", "c"));
  EXPECT_EQ(call->cap(), 900);
  EXPECT_EQ(call->extra_output, 4000);
  EXPECT_EQ(call->searches_max, 3);
  EXPECT_THAT(chat(",'models':['a','b']")->other_models, ElementsAre("a", "b"));
  EXPECT_GE(chat(",'prediction':{'content':'" + words(50) + "'}")->extra_output, 50);
}

TEST(Request, ReadsWhatAResponsesCallRefersTo) {
  const Call call = responses(
      ",'previous_response_id':'r','conversation':{'id':'c'},'background':true,'max_tool_calls':2,"
      "'tools':[{'type':'web_search'}],'input':[{'id':'a'},{'type':'item_reference','id':'b'},"
      "{'role':'user','id':'own','content':'hi'}]");
  EXPECT_EQ(call->previous_response_id, "r");
  EXPECT_EQ(call->conversation, "c");
  EXPECT_THAT(call->item_references, ElementsAre("a", "b"));
  EXPECT_TRUE(call->background && call->store);
  EXPECT_EQ(call->searches_max, 2);
  EXPECT_FALSE(responses(",'store':false")->store);
}

TEST(RequestCount, IsExactForPlainChat) {
  const Call call{Protocol::chat,
                  "{'model':'m','messages':[{'role':'system','content':'" + words(40) +
                      "'},{'role':'user','name':'bob','content':[{'type':'text','text':"
                      "'\\u0068ello'}]},{'role':'assistant','content':null}]}"};
  const int expected = (3 + 1 + 40) + (3 + 1 + 2 + 1) + (3 + 1) + 3;
  EXPECT_EQ(call.count(), expected);
  EXPECT_EQ(call.count(), expected);  // From memory.
  EXPECT_EQ(bound_input(*call.read, {}), call.body.view().size());
}

TEST(RequestCount, CountsPromptsWithNoOverhead) {
  EXPECT_EQ(Call(Protocol::embeddings, "{'model':'m','input':[[1,2,3],[4]]}").count(), 4);
  EXPECT_EQ(Call(Protocol::embeddings, "{'model':'m','input':'" + words(30) + "'}").count(), 30);
  EXPECT_EQ(Call(Protocol::completions, "{'model':'m','prompt':[" + repeated("'a',", 99) +
                                            "'a'],'suffix':'" + words(100) + "'}")
                .count(),
            100 + 100 * 100);
}

TEST(RequestCount, CountsInstructionsAndToolsWithTheirHiddenPrompts) {
  EXPECT_EQ(responses(",'instructions':'" + words(20) + "','input':'" + words(10) + "'").count(),
            36);
  const Call tool =
      messages(",'max_tokens':1,'tools':[{'name':'f','description':'" + words(100) + "'}]");
  EXPECT_NEAR(tool.count("claude-opus-5"), 810 + 110, 10);
  EXPECT_NEAR(tool.count("gpt-4o"), 12 + 110, 10);
  EXPECT_GT(messages(",'max_tokens':1,'tools':[{'type':'bash_20250124'}]").count(), 1000);
}

TEST(RequestCount, CountsOnlyNewTextAgainstItsAllowance) {
  const std::string first = "{'role':'user','content':'allowance" + words(1000) + "'}";
  const ModelTraits model = ModelTraits::of("gpt-4o");
  const Call turn_1 = responses(",'input':[" + first + "]");
  const Call turn_2 = responses(",'input':[" + first + ",{'role':'user','content':'more'}]");
  EXPECT_EQ(count_input_within(*turn_2.read, model, 100), std::nullopt);
  const std::int64_t tokens = turn_1.count();
  EXPECT_EQ(count_input_within(*turn_2.read, model, 100), tokens + 5);
  EXPECT_EQ(count_input_within(*turn_2.read, ModelTraits::of("gpt-4"), 100), std::nullopt);
}

}  // namespace
}  // namespace weir::testing_requests
