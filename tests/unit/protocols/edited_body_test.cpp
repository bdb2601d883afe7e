#include "protocols/edited_body.h"

#include <random>

#include "protocols/request_support.h"

namespace weir::testing_requests {
namespace {

std::string joined(const Request& request, const Edits& edits) {
  const EditedBody body{request, edits};
  std::string text;
  for (const std::string_view piece : body.pieces()) text += piece;
  return text;
}

// What follows the members that every test's body starts with.
std::string edited(const Call& call, Edits edits = {}) {
  edits.model_json = R"("m")";
  std::string text = joined(call.read.value(), edits);
  std::ranges::replace(text, '"', '\'');
  const std::size_t start = text.find("[]") == std::string::npos ? 12 : 26;
  return text.substr(start, text.size() - start - 1);
}

TEST(EditedBody, ChangesOnlyTheModel) {
  const Call call{Protocol::chat, " { 'x' : 1.0e0, 'model' : 'm' ,\n'messages':[ ] } "};
  EXPECT_EQ(joined(*call.read, {.model_json = R"("gpt")"}),
            with_quotes(" { 'x' : 1.0e0, 'model' : 'gpt' ,\n'messages':[ ] } "));
}

TEST(EditedBody, AsksForUsageWhereAStreamNeedsThat) {
  const std::string asked = ",'stream':true,'stream_options':{'include_usage':true}";
  for (const char* options : {"", ",'stream_options':null", ",'stream_options':{}",
                              ",'stream_options':{'include_usage':false}"}) {
    EXPECT_EQ(edited(chat(std::string{",'stream':true"} + options)), asked);
  }
  EXPECT_EQ(edited(chat(",'stream':true,'stream_options':{'a':1}")),
            ",'stream':true,'stream_options':{'a':1,'include_usage':true}");
  EXPECT_EQ(edited(chat()), "");
  EXPECT_EQ(edited(responses(",'stream':true")), ",'stream':true");
}

TEST(EditedBody, LowersEveryCapAndUsesOneThatIsObeyed) {
  const Edits modern{.chat_cap_field = "max_completion_tokens", .lowered_cap = 50};
  EXPECT_EQ(edited(chat(), modern), ",'max_completion_tokens':50");
  EXPECT_EQ(edited(chat(",'max_tokens':99,'n_predict':70"), modern),
            ",'max_tokens':50,'n_predict':50");
  EXPECT_EQ(edited(chat(",'max_completion_tokens':null"), modern), ",'max_completion_tokens':50");
  EXPECT_EQ(edited(chat(",'max_tokens':null,'max_completion_tokens':99"),
                   {.chat_cap_field = "max_tokens", .lowered_cap = 50}),
            ",'max_tokens':50,'max_completion_tokens':null");
  EXPECT_EQ(edited(responses(), modern), ",'max_output_tokens':50");
  EXPECT_EQ(edited(messages(",'max_tokens':9,'fallbacks':[{'model':'b','max_tokens':99}]"), modern),
            ",'max_tokens':9,'fallbacks':[{'model':'b','max_tokens':50}]");
  const Edits ollama{.chat_cap_field = "max_tokens", .cap_must_hold = true};
  EXPECT_EQ(edited(chat(", 'max_completion_tokens' : 9"), ollama), ", 'max_tokens' : 9");
  EXPECT_EQ(edited(messages(",'max_tokens':0"), ollama), ",'max_tokens':0");
}

std::string random_body(std::minstd_rand& random) {
  static const std::vector<std::string> kMembers{
      "'max_completion_tokens' : 900",
      "'max_output_tokens':null",
      "'n_predict':5000",
      "'n':2",
      "'stream':true",
      "'stream_options':{ }",
      "'temperature':0.5",
      "'suffix':'\\\\\\\\\\u00e9'",
      "'thinking':{'type':'enabled','budget_tokens':2000}",
      "'reasoning':{}",
      "'system':'a\\nb'",
      "'tools':[{'name':'f','x':[0,true,null,{}]}]",
      "'fallbacks':[{'model':'b','max_tokens':7e3}]",
      "'x':'" + repeated("\\\\", 40) + "\\ud83d\\ude00'"};
  const std::string items =
      "[{},{'role':'user','content':'\\'q\\''},0,null,{'role':'assistant','content':[{'type':"
      "'image','source':{'data':'R0lGODlh'}},{'file':{'file_data':'aGk='}}]},{'role':'user'}]";
  std::vector<std::string> members{"'model':'m'", "'max_tokens':3000", "'prompt':[1,2]",
                                   "'messages':" + items, "'input':" + items};
  for (const std::string& member : kMembers) {
    if (random() % 2 == 0) members.push_back(member);
  }
  std::ranges::shuffle(members, random);
  std::string body = "{";
  for (const std::string& member : members) body += member + (random() % 2 == 0 ? "," : " \n,");
  body.back() = '}';
  constexpr std::string_view kNoise = "{}[],:'\\ u0dnA";
  for (auto damage = random() % 3; damage > 0; --damage) {
    body.replace(random() % body.size(), random() % 2, random() % 2,
                 kNoise[random() % kNoise.size()]);
  }
  return body;
}

bool is_json_object(std::string_view text) {
  boost::json::error_code error;
  return boost::json::parse(text, error).is_object();
}

TEST(EditedBody, AnyAcceptedBodyStaysValidAndCapped) {
  std::minstd_rand random{4};
  const std::vector<std::pair<std::string, std::string>> defaults{
      {"reasoning_effort", R"("low")"}, {"thinking", R"({"type":"adaptive"})"}, {"stop", R"("x")"}};
  const std::vector<std::string> dropped{"temperature", "n", "x", "stream_options", "model"};
  const RewriteRules rules{.defaults = defaults,
                           .dropped = dropped,
                           .controls = {.max_output_tokens = 800, .max_context_tokens = 10}};
  int accepted = 0;
  for (int round = 0; round < 10'000; ++round) {
    const Call call{static_cast<Protocol>(random() % kProtocolNames.size()), random_body(random)};
    SCOPED_TRACE(call.body.view());
    ASSERT_EQ(JsonTree::of_body(call.body.view()).has_value(), is_json_object(call.body.view()));
    if (!call.read) continue;
    ++accepted;
    ASSERT_GE(call.count(), 0);
    const PaddedText sent{joined(*call.read, {R"("other")", "max_tokens", 20})};
    ASSERT_TRUE(is_json_object(sent.view()));
    const Request again = read_request(call->protocol, sent.view()).value();
    ASSERT_EQ(again.model, "other");
    ASSERT_TRUE(again.choices == 0 || again.cap().value() <= 20);
    ASSERT_TRUE(!again.stream || again.wants_usage);
    if (const auto rewritten = call.rewritten(rules)) {
      ASSERT_TRUE(is_json_object(rewritten->request.body));
      ASSERT_TRUE(again.choices == 0 || rewritten->request.cap().value() <= 800);
    }
  }
  EXPECT_GT(accepted, 3000);
}

}  // namespace
}  // namespace weir::testing_requests
