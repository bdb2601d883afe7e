#include "protocols/output_limit.h"

#include <absl/strings/numbers.h>

#include <algorithm>

#include "protocols/edited_body.h"
#include "protocols/request_fields.h"

namespace weir {
namespace {

// Anthropic's least thinking budget, which also serves as an advisor's least cap.
constexpr std::int64_t kBudgetMin = 1024;

struct Choice {
  std::int64_t tokens = 0;
  std::string_view chat_field;
  bool by_control = true;
};

// The largest that the caller set, also if a server may ignore it.
std::optional<std::int64_t> asked_cap(const Request& request) {
  std::optional<std::int64_t> largest;
  for (const Cap& cap : request.layout.caps) {
    if (cap.kind != Cap::Kind::advisor) largest = std::max(largest, cap.tokens);
  }
  return largest;
}

std::optional<Choice> default_cap(const RewriteRules& rules) {
  if (const auto tokens = rules.controls.default_output_tokens) {
    return Choice{*tokens, rules.chat_cap_field};
  }
  for (const auto& [name, json] : rules.defaults) {
    std::int64_t tokens = 0;
    if (!names_cap(name) || !absl::SimpleAtoi(json, &tokens)) continue;
    // The operator knows best which of chat's two names the server obeys.
    return Choice{tokens, name == "max_output_tokens" ? rules.chat_cap_field : name, false};
  }
  return std::nullopt;
}

std::optional<Choice> choose_cap(const Request& request, const RewriteRules& rules) {
  const std::optional<std::int64_t> asked = asked_cap(request);
  const std::optional<std::int64_t> max = rules.controls.max_output_tokens;
  std::optional<Choice> choice;
  if (!asked) {
    choice = default_cap(rules);
  } else if (max) {
    choice = {*asked, rules.chat_cap_field, false};  // It must be in a field that is obeyed.
  }
  if (max && (!choice || choice->tokens > *max)) choice = {*max, rules.chat_cap_field};
  if (!choice || choice->tokens == asked) return choice;

  // The model stops there anyway, and its provider would refuse a higher cap.
  if (!asked && rules.model_max_output > 0 && choice->tokens > rules.model_max_output) return {};
  choice->tokens = std::max(choice->tokens, format_of(request.protocol).cap_min);
  choice->by_control &= !asked || choice->tokens < *asked;
  return choice;
}

void fit_thinking(const Request& request, std::int64_t cap, Splices& splices) {
  const std::optional<std::int64_t> fitting = budget_under(cap);
  bool is_turned_off = false;
  for (const ThinkingBudget& budget : request.layout.budgets) {
    if (budget.tokens < cap) continue;
    if (fitting) {
      splices.replace(budget.value, splices.keep(std::to_string(*fitting)));
    } else {
      splices.replace(budget.object, R"({"type":"disabled"})");
      is_turned_off = true;
    }
  }
  if (!is_turned_off) return;
  // Anthropic refuses an order to clear thinking blocks when thinking is off.
  const JsonTree body = JsonTree::of_checked(request.body);
  splices.remove_members(body.root(), [](const Json& member) {
    return member.key() == "context_management" &&
           member.raw().find("clear_thinking") != std::string_view::npos;
  });
}

void limit_advisors(const Request& request, std::int64_t max, Splices& splices) {
  const std::int64_t tokens = std::max(max, kBudgetMin);
  for (const Cap& cap : request.layout.caps) {
    if (cap.kind == Cap::Kind::advisor && cap.tokens > tokens) {
      splices.replace(cap.value, splices.keep(std::to_string(tokens)));
    }
  }
}

}  // namespace

bool names_cap(std::string_view name) {
  return name == "max_tokens" || name == "max_completion_tokens" || name == "max_output_tokens";
}

// Half of the cap is left for the answer.
std::optional<std::int64_t> budget_under(std::int64_t cap) {
  if (cap <= kBudgetMin) return std::nullopt;
  return std::max(cap / 2, kBudgetMin);
}

std::optional<std::int64_t> limit_output(const Request& request, const RewriteRules& rules,
                                         Splices& splices) {
  if (request.choices == 0 || request.counts_only) return std::nullopt;
  const std::optional<Choice> choice = choose_cap(request, rules);
  if (!choice) return std::nullopt;
  impose_cap(request, choice->tokens, choice->chat_field, splices);
  if (choice->tokens != request.cap()) fit_thinking(request, choice->tokens, splices);
  if (const auto max = rules.controls.max_output_tokens) limit_advisors(request, *max, splices);
  return choice->by_control ? std::optional{choice->tokens} : std::nullopt;
}

}  // namespace weir
