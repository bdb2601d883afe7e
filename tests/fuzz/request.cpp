#include "protocols/request.h"

#include <numeric>

#include "core/json.h"
#include "fuzz.h"
#include "protocols/edited_body.h"
#include "protocols/padded_text.h"
#include "protocols/rewrite.h"

namespace weir::fuzz {
namespace {

constexpr std::size_t kAnyDepth = 2048;

const ModelTraits& model_for(std::string_view input) {
  static const std::array kModels{ModelTraits::of("gpt-4o"), ModelTraits::of("gpt-4"),
                                  ModelTraits::of("claude-sonnet-4-5"),
                                  ModelTraits::of("claude-opus-5")};
  return kModels.at(choose(input, "model", kModels.size()));
}

std::string_view cap_field_for(std::string_view input) {
  return choose(input, "cap field", 2) == 0 ? "max_tokens" : "max_completion_tokens";
}

void require_counts_agree(const Request& request, const ModelTraits& model) {
  const std::int64_t tokens = count_input(request, model);
  const std::vector<std::int64_t> parts = count_parts(request, model);
  require(tokens >= 0 && tokens <= bound_input(request, model), request.body);
  require(std::reduce(parts.begin(), parts.end()) == tokens, request.body);
}

// By another parser than the one that read the body. It refuses a member that is there twice.
void require_still_json(std::string_view before, std::string_view after) {
  require(!parse_json(before, kAnyDepth) || parse_json(after, kAnyDepth), after);
}

void check_edits(const Request& request, const ModelTraits& model) {
  const auto cap = request.cap_min + static_cast<std::int64_t>(choose(request.body, "cap", 64));
  const EditedBody edited{request,
                          {.model_json = R"("upstream")",
                           .chat_cap_field = cap_field_for(request.body),
                           .lowered_cap = cap}};
  std::string text;
  for (const std::string_view piece : edited.pieces()) text += piece;
  const PaddedText body{text};
  const Result<Request> sent = read_request(request.protocol, body.view());
  require(sent.has_value(), text);
  require_still_json(request.body, text);
  require(sent->model == "upstream" && sent->stream == request.stream, text);
  require(!sent->stream || sent->wants_usage, text);
  require(request.choices == 0 || (sent->cap() && sent->cap() <= cap), text);
  require(count_input(*sent, model) == count_input(request, model), text);
}

RewriteRules rules_for(std::string_view input) {
  static const std::vector<std::pair<std::string, std::string>> kDefaults{
      {"temperature", "0.5"},
      {"reasoning_effort", R"("low")"},
      {"stop", R"(["END"])"},
      {"thinking", R"({"type":"enabled","budget_tokens":2048})"},
      {"max_tokens", "3000"}};
  static const std::vector<std::string> kDropped{"top_p", "seed", "user"};
  const auto has = [&](std::string_view rule) { return choose(input, rule, 101) % 2 == 0; };
  const auto tokens = [&](std::string_view rule, std::size_t most) {
    return has(rule) ? std::optional{static_cast<std::int64_t>(16 + choose(input, rule, most))}
                     : std::nullopt;
  };
  RewriteRules rules{.chat_cap_field = cap_field_for(input),
                     .controls = {.default_output_tokens = tokens("default cap", 4000),
                                  .max_output_tokens = tokens("largest cap", 4000),
                                  .max_context_tokens = tokens("context", 80),
                                  .prompt_caching = has("caching")},
                     .provider_takes_cache_key = true,
                     .key = 1};
  if (has("defaults")) rules.defaults = kDefaults;
  if (has("dropped")) rules.dropped = kDropped;
  return rules;
}

void check_rewrite(const Request& request, const ModelTraits& model) {
  const RewriteRules rules = rules_for(request.body);
  const Result<std::unique_ptr<Rewritten>> rewritten = rewrite(request, model, rules);
  require(rewritten.has_value(), rewritten ? "" : rewritten.error().message);
  const Request& sent = *rewritten ? (*rewritten)->request : request;
  require_still_json(request.body, sent.body);
  require(sent.model == request.model && sent.stream == request.stream, sent.body);
  if (const auto most = rules.controls.max_output_tokens; most && sent.choices > 0) {
    require(sent.cap() && sent.cap() <= most, sent.body);
  }
  if (!*rewritten) return;
  const auto messages_in = [](const Request& each) {
    return std::ranges::count(each.layout.parts, PromptPart::Kind::message, &PromptPart::kind);
  };
  require(messages_in(request) - messages_in(sent) == (*rewritten)->trimmed_messages, sent.body);
  require(messages_in(sent) > 0 || messages_in(request) == 0, sent.body);
  require_counts_agree(sent, model);
  check_edits(sent, model);
}

}  // namespace

// The input is a caller's body. It is read, counted, spliced and trimmed in each protocol.
void fuzz_request(std::string_view input) {
  const PaddedText body{input};
  const ModelTraits& model = model_for(input);
  for (const Protocol protocol : kProtocols) {
    const Result<Request> request = read_request(protocol, body.view());
    if (!request) {
      require(request.error().cause == Cause::invalid_request);
      require(valid_utf8(request.error().message) == request.error().message);
      continue;
    }
    require_counts_agree(*request, model);
    check_edits(*request, model);
    check_rewrite(*request, model);
  }
}

}  // namespace weir::fuzz
