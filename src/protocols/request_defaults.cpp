#include "protocols/request_defaults.h"

#include <algorithm>
#include <array>
#include <map>

#include "protocols/output_limit.h"
#include "protocols/padded_text.h"
#include "protocols/request_fields.h"

namespace weir {
namespace {

// Where each protocol has a parameter: "" if nowhere, "=" if under the same name.
struct Placement {
  std::string_view name;
  std::array<std::string_view, kProtocolNames.size()> paths;
};

// Chat, completions, embeddings, responses, messages. A name that is not here goes everywhere.
constexpr auto kPlacements = std::to_array<Placement>({
    {"reasoning_effort", {"=", "", "", "reasoning.effort", "output_config.effort"}},
    {"verbosity", {"=", "", "", "text.verbosity", ""}},
    {"stop", {"=", "=", "", "", "stop_sequences"}},
    {"thinking", {"=", "", "", "", "="}},
    {"reasoning", {"=", "", "", "=", ""}},
    {"output_config", {"", "", "", "", "="}},
    {"temperature", {"=", "=", "", "=", "="}},
    {"top_p", {"=", "=", "", "=", "="}},
    {"top_k", {"=", "=", "", "", "="}},
    {"frequency_penalty", {"=", "=", "", "", ""}},
    {"presence_penalty", {"=", "=", "", "", ""}},
    {"logit_bias", {"=", "=", "", "", ""}},
    {"seed", {"=", "=", "", "", ""}},
    {"n", {"=", "=", "", "", ""}},
    {"n_predict", {"=", "=", "", "", ""}},
    {"logprobs", {"=", "", "", "", ""}},
    {"top_logprobs", {"=", "", "", "=", ""}},
    {"response_format", {"=", "", "", "", ""}},
    {"tools", {"=", "", "", "", ""}},
    {"tool_choice", {"=", "", "", "", ""}},
    {"modalities", {"=", "", "", "", ""}},
    {"audio", {"=", "", "", "", ""}},
    {"web_search_options", {"=", "", "", "", ""}},
    {"parallel_tool_calls", {"=", "", "", "=", ""}},
    {"service_tier", {"=", "", "", "=", ""}},
    {"store", {"=", "", "", "=", ""}},
    {"safety_identifier", {"=", "", "", "=", ""}},
    {"prompt_cache_key", {"=", "", "", "=", ""}},
    {"prompt_cache_retention", {"=", "", "", "=", ""}},
    {"user", {"=", "=", "=", "=", ""}},
    {"dimensions", {"", "", "=", "", ""}},
    // These decide the form of the answer, which is the caller's choice alone.
    {"stream", {}},
    {"stream_options", {}},
    {"encoding_format", {}},
    {"background", {}},
});

std::string_view place_of(std::string_view name, Protocol protocol) {
  const auto* placement = std::ranges::find(kPlacements, name, &Placement::name);
  if (placement == kPlacements.end()) return name;
  const std::string_view path = placement->paths.at(static_cast<std::size_t>(protocol));
  return path == "=" ? name : path;
}

bool turns_thinking_on(const Json& thinking) {
  return thinking.is_object() && thinking["type"].text() != "disabled";
}

// Anthropic refuses these together with thinking.
bool rules_out_thinking(std::string_view name, const Json& value) {
  if (!value.is_set()) return false;
  if (name == "temperature") return value.number() != 1;
  if (name == "top_p") return value.number() < 0.95;
  if (name != "tool_choice") return name == "top_k";
  const std::string choice = (value.is_object() ? value["type"] : value).text();
  return choice != "auto" && choice != "none";
}

// Thinking cannot begin in the middle of the model's turn: after a prefill, or after tool calls
// that were made without it.
bool turn_began_without_thinking(const Json& messages) {
  const Json* first_reply = nullptr;
  for (const Json& message : messages) {
    const std::string role = message["role"].text();
    if (role == "assistant" && first_reply == nullptr) first_reply = &message;
    if (role == "user" && message["content"].front()["type"].text() != "tool_result") {
      first_reply = nullptr;
    }
  }
  if (messages.back()["role"].text() == "assistant") return true;
  return first_reply != nullptr &&
         !(*first_reply)["content"].front()["type"].text().ends_with("thinking");
}

class Defaults {
 public:
  Defaults(const Request& request, const ModelTraits& model, const RewriteRules& rules,
           Splices& splices)
      : request_{request}, model_{model}, rules_{rules}, splices_{splices} {}

  void apply() {
    splices_.remove_members(body_, [&](const Json& member) { return is_dropped(member.key()); });
    // Thinking goes first, since it decides whether some of the others can be sent.
    for (const bool thinking_pass : {true, false}) {
      for (const auto& [name, json] : rules_.defaults) {
        if ((name == "thinking") == thinking_pass) offer(name, json);
      }
    }
    for (const auto& [name, members] : nested_) add_nested(name, members);
  }

 private:
  // What a call cannot do without is never dropped.
  [[nodiscard]] bool is_dropped(std::string_view name) const {
    const RequestFormat& format = format_of(request_.protocol);
    return std::ranges::find(rules_.dropped, name) != rules_.dropped.end() &&
           name != format.messages_field &&
           std::ranges::none_of(format.fields, [&](const MeteredField& field) {
             return field.required && field.name == name;
           });
  }

  void offer(std::string_view name, const std::string& json) {
    const std::string_view path = place_of(name, request_.protocol);
    const std::size_t dot = path == name ? std::string_view::npos : path.find('.');
    const std::string_view top = path.substr(0, dot);
    if (path.empty() || names_cap(name) || is_dropped(name) || is_dropped(top)) return;
    if (name == "n_predict" && !request_.layout.caps.empty()) return;
    // The routes that count tokens take only what changes the count.
    if (request_.counts_only && name != "thinking") return;

    if (dot != std::string_view::npos) return offer_nested(top, path.substr(dot + 1), json);
    if (body_[top].exists()) return;
    const PaddedText wrapped{R"({"value":)" + json + "}"};
    const Result<JsonTree> tree = JsonTree::of_body(wrapped.view());
    const Json& value = tree ? tree->root().front() : Json::absent();
    if (name == "thinking" && turns_thinking_on(value)) return offer_thinking(value);
    if (thinks_ && rules_out_thinking(name, value)) return;
    add(top, top == "stop_sequences" && value.is_string() ? "[" + json + "]" : json);
  }

  void offer_nested(std::string_view outer, std::string_view inner, const std::string& json) {
    const bool is_claude_effort = json != R"("minimal")" && json != R"("none")";
    if (outer == "output_config" && !(model_.takes_effort && is_claude_effort)) return;
    if (!body_[outer][inner].exists()) nested_[outer] = json_member(inner, json);
  }

  void add_nested(std::string_view name, const std::string& member) {
    const Json& object = body_[name];
    if (object.is_object()) {
      splices_.add_member(object.raw(), splices_.keep(member));
    } else if (!object.is_set() && std::ranges::find(added_, name) == added_.end()) {
      splices_.set_member(body_, name, "{" + member + "}");
    }
  }

  void offer_thinking(const Json& thinking) {
    for (const Json& member : body_) {
      if (!is_dropped(member.key()) && rules_out_thinking(member.key(), member)) return;
    }
    if (turn_began_without_thinking(body_["messages"])) return;
    std::string json{thinking.raw()};
    const Json& budget = thinking["budget_tokens"];
    if (const auto cap = least_cap(); cap && budget.number() >= static_cast<double>(*cap)) {
      const std::optional<std::int64_t> fitting = budget_under(*cap);
      if (!fitting) return;
      json.replace(budget.raw().data() - thinking.raw().data(), budget.raw().size(),
                   std::to_string(*fitting));
    }
    add("thinking", json);
    thinks_ = true;
  }

  // A fallback inherits `thinking`, so the budget must fit under its cap too.
  [[nodiscard]] std::optional<std::int64_t> least_cap() const {
    std::optional<std::int64_t> least;
    for (const Cap& cap : request_.layout.caps) {
      if (cap.kind == Cap::Kind::advisor || !cap.tokens) continue;
      if (!least || cap.tokens < least) least = cap.tokens;
    }
    return least;
  }

  void add(std::string_view name, std::string_view json) {
    if (std::ranges::find(added_, name) != added_.end()) return;
    added_.push_back(name);
    splices_.add_member(request_.body, splices_.keep(json_member(name, json)));
  }

  const Request& request_;
  const ModelTraits& model_;
  const RewriteRules& rules_;
  Splices& splices_;
  JsonTree tree_ = JsonTree::of_checked(request_.body);
  const Json& body_ = tree_.root();
  bool thinks_ = turns_thinking_on(body_["thinking"]) && !is_dropped("thinking");
  std::vector<std::string_view> added_;
  std::map<std::string_view, std::string> nested_;  // The member to go in each of these objects.
};

}  // namespace

void apply_defaults(const Request& request, const ModelTraits& model, const RewriteRules& rules,
                    Splices& splices) {
  if (rules.defaults.empty() && rules.dropped.empty()) return;
  Defaults{request, model, rules, splices}.apply();
}

}  // namespace weir
