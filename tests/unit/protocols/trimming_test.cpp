#include <absl/strings/str_join.h>
#include <gmock/gmock.h>

#include <map>
#include <random>
#include <set>

#include "protocols/request_support.h"

namespace weir::testing_requests {
namespace {

using testing::HasSubstr;

// A message, with what the provider would refuse it without. Its place is in its `seq`.
struct Piece {
  std::string json;
  char role = 'a';  // System, user, assistant or tool.
  std::vector<std::size_t> needs;
};

// Grows a valid conversation of one protocol at random.
class Conversation {
 public:
  Conversation(Protocol protocol, unsigned seed) : protocol_{protocol}, random_{seed} {
    if (protocol != Protocol::messages) add('s', "'role':'system','content':" + text());
  }

  void ask() {
    opener_ = add('u', "'role':'user','content':" + text());
    turn_needs_ = {opener_};
    is_first_step_ = true;
    if (chance(8)) add('s', "'role':'system','content':" + text());
  }

  void answer() { add('a', "'role':'assistant','content':" + text(), turn_needs_); }

  void call_tools() {
    std::vector<std::string> ids(1 + random_() % 3);
    // Some servers use the same ids in every reply.
    for (std::size_t index = 0; index < ids.size(); ++index)
      ids[index] = "'c" + std::to_string(index) + "'";
    if (protocol_ == Protocol::chat) chat_step(ids);
    if (protocol_ == Protocol::responses) responses_step(ids);
    if (protocol_ == Protocol::messages) messages_step(ids);
    is_first_step_ = false;
  }

  bool chance(unsigned one_in) { return random_() % one_in == 0; }
  [[nodiscard]] const std::vector<Piece>& pieces() const { return pieces_; }
  [[nodiscard]] std::size_t opener() const { return opener_; }
  [[nodiscard]] const char* field() const {
    return protocol_ == Protocol::responses ? "input" : "messages";
  }

  [[nodiscard]] Call call() const {
    std::string list;
    for (const Piece& piece : pieces_) list += (list.empty() ? "" : ", ") + piece.json;
    return {protocol_,
            std::string{"{'model':'m','"} + field() + "':[" + list + "],'max_tokens':5}"};
  }

 private:
  std::string text() { return "'" + words(1 + random_() % 60) + "'"; }

  std::size_t add(char role, const std::string& members, std::vector<std::size_t> needs = {}) {
    const std::size_t place = pieces_.size();
    pieces_.push_back(
        {"{'seq':" + std::to_string(place) + "," + members + "}", role, std::move(needs)});
    return place;
  }

  void add_result(const std::string& members, std::size_t call) {
    const std::size_t result = add('t', members, {call});
    pieces_[call].needs.push_back(result);
  }

  void chat_step(const std::vector<std::string>& ids) {
    const std::size_t call =
        add('a', "'role':'assistant','tool_calls':[{'id':" + absl::StrJoin(ids, "},{'id':") + "}]",
            turn_needs_);
    for (const std::string& id : ids) {
      add_result("'role':'tool','tool_call_id':" + id + ",'content':" + text(), call);
    }
  }

  void responses_step(const std::vector<std::string>& ids) {
    std::vector<std::size_t> needs = turn_needs_;
    if (!chance(4)) needs.push_back(add('a', "'type':'reasoning'", {opener_, pieces_.size() + 1}));
    const bool alternates = chance(2);
    std::map<std::size_t, std::string> unanswered;
    for (const std::string& id : ids) {
      unanswered[add('a', "'type':'function_call','call_id':" + id, needs)] = id;
      if (!alternates && id != ids.back()) continue;
      for (const auto& [call, call_id] : std::exchange(unanswered, {})) {
        add_result("'type':'function_call_output','call_id':" + call_id + ",'output':" + text(),
                   call);
      }
    }
  }

  void messages_step(const std::vector<std::string>& ids) {
    const bool thinks = is_first_step_ && chance(2);
    std::string calls =
        thinks ? "{'type':'thinking','thinking':'t'}" : "{'type':'text','text':'t'}";
    std::string results;
    for (const std::string& id : ids) {
      calls += ",{'type':'tool_use','id':" + id + "}";
      results += "{'type':'tool_result','tool_use_id':" + id + ",'content':" + text() + "},";
    }
    const std::size_t call = add('a', "'role':'assistant','content':[" + calls + "]", turn_needs_);
    add_result("'role':'user','content':[" + results + "{'type':'text','text':'t'}]", call);
    if (thinks) turn_needs_.push_back(call);
  }

  Protocol protocol_;
  std::minstd_rand random_;
  std::vector<Piece> pieces_;
  std::size_t opener_ = 0;
  std::vector<std::size_t> turn_needs_;
  bool is_first_step_ = true;
};

// Trims a conversation each time that it would be sent, and checks the result.
class Sender {
 public:
  explicit Sender(std::int64_t budget) : budget_{budget} {}

  void send(const Conversation& conversation) {
    const Call call = conversation.call();
    const auto trimmed = call.rewritten({.controls = {.max_context_tokens = budget_}});
    const Request& sent = trimmed ? trimmed->request : *call.read;
    const boost::json::value body = boost::json::parse(sent.body);
    std::vector<std::size_t> kept;
    for (const auto& item : body.at(conversation.field()).as_array())
      kept.push_back(item.at("seq").as_int64());
    check_valid(conversation, kept, sent);

    const std::int64_t tokens = count_input(sent, {});
    if (trimmed) {
      EXPECT_GT(call.count(), budget_);
      EXPECT_EQ(trimmed->trimmed_tokens, call.count() - tokens);
      EXPECT_EQ(trimmed->trimmed_messages, conversation.pieces().size() - kept.size());
    }
    over_budget += tokens > budget_ ? 1 : 0;

    // The prefix may change only if keeping it would pass the budget.
    const bool is_extension = std::ranges::mismatch(last_kept_, kept).in1 == last_kept_.end();
    if (!is_extension) {
      EXPECT_GT(call.count() - last_dropped_, budget_);
      ++cuts;
    }
    last_kept_ = kept;
    last_dropped_ = call.count() - tokens;
    ++sends;
  }

  int sends = 0;
  int cuts = 0;
  int over_budget = 0;

 private:
  static void check_valid(const Conversation& conversation, const std::vector<std::size_t>& kept,
                          const Request& sent) {
    const std::vector<Piece>& pieces = conversation.pieces();
    const std::set<std::size_t> has{kept.begin(), kept.end()};
    EXPECT_TRUE(has.contains(conversation.opener()) && has.contains(pieces.size() - 1));
    EXPECT_EQ(has.size(), kept.size());
    for (std::size_t place = 0; place < pieces.size(); ++place) {
      EXPECT_TRUE(has.contains(place) || pieces[place].role != 's');
    }
    std::string roles;
    std::vector<std::size_t> turns;
    for (const std::size_t place : kept) {
      for (const std::size_t need : pieces[place].needs) EXPECT_TRUE(has.contains(need)) << place;
      EXPECT_NE(sent.body.find(with_quotes(pieces[place].json)), std::string_view::npos);
      roles += pieces[place].role;
      if (pieces[place].role != 's') turns.push_back(place);
    }
    EXPECT_TRUE(std::ranges::is_sorted(turns));
    EXPECT_EQ(pieces[turns.front()].role, 'u');
    if (sent.protocol == Protocol::messages) {
      EXPECT_THAT(roles, testing::MatchesRegex("(us*(at)*a)*us*(at)*"));
    }
  }

  std::int64_t budget_;
  std::vector<std::size_t> last_kept_;
  std::int64_t last_dropped_ = 0;
};

constexpr std::array kConversational{Protocol::chat, Protocol::responses, Protocol::messages};

TEST(Trimming, AlwaysLeavesAValidConversationWithAStablePrefix) {
  for (unsigned seed = 1; seed <= 60 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Conversation conversation{kConversational.at(seed % 3), seed};
    Sender sender{1 + (seed - 1) * 25};
    for (int turn = 0; turn < 8; ++turn) {
      conversation.ask();
      sender.send(conversation);
      while (!conversation.chance(4)) {
        conversation.call_tools();
        sender.send(conversation);
      }
      conversation.answer();
    }
  }
}

TEST(Trimming, CutsOneLongTurnSeldomAndToTheBudget) {
  for (const Protocol protocol : kConversational) {
    Conversation conversation{protocol, 7};
    Sender sender{3000};
    conversation.ask();
    for (int step = 0; step < 100; ++step) {
      conversation.call_tools();
      sender.send(conversation);
    }
    EXPECT_EQ(sender.over_budget, 0);
    EXPECT_GE(sender.cuts, 3);
    EXPECT_LE(sender.cuts, sender.sends / 10);
  }
}

const std::string kOldTurn =
    "{'role':'user','content':'" + words(500) + "'},{'role':'assistant','content':'a'},";
const RewriteRules kTiny{.controls = {.max_context_tokens = 1}};

TEST(Trimming, SendsTheMinimumIfNothingFits) {
  EXPECT_EQ(
      responses(",'input':[ {'role':'developer'}," + kOldTurn + "{'role':'user'} ]").sent(kTiny),
      "{'model':'m','input':[ {'role':'developer'},{'role':'user'} ]}");
  EXPECT_EQ(responses(",'input':'" + words(500) + "'").sent(kTiny), "unchanged");
}

TEST(Trimming, KeepsAllOfALastTurnThatFits) {
  const std::string step =
      ",{'type':'function_call','call_id':'c'},{'type':'function_call_output',"
      "'call_id':'c','output':'" +
      words(100) + "'}";
  const Call call =
      responses(",'input':[" + kOldTurn + "{'role':'user'}" + repeated(step, 5) + "]");
  EXPECT_EQ(call.rewritten({.controls = {.max_context_tokens = 600}})->trimmed_messages, 2);
}

TEST(Trimming, LeavesAContinuationOfStoredHistoryAlone) {
  EXPECT_EQ(responses(",'previous_response_id':'r','input':[" + kOldTurn + "{'role':'user'}]")
                .sent(kTiny),
            "unchanged");
}

TEST(Trimming, LetsAModelThatBindsThinkingDropIt) {
  const Call call{Protocol::messages,
                  "{'model':'m','max_tokens':5,'thinking':{'type':'adaptive'},'messages':[" +
                      kOldTurn +
                      "{'role':'user'},{'role':'assistant','content':[{'type':'thinking'}]}]}"};
  EXPECT_THAT(call.sent(kTiny, "claude-fable-5-1"), HasSubstr("'drop_block'"));
  EXPECT_NE(call.rewritten(kTiny, "claude-fable-5-1")->anthropic_beta, "");
  EXPECT_EQ(call.rewritten(kTiny, "claude-opus-5")->anthropic_beta, "");
}

}  // namespace
}  // namespace weir::testing_requests
