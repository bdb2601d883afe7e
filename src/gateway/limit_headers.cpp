#include "gateway/limit_headers.h"

#include <fmt/core.h>

#include <array>

#include "gateway/agent_headers.h"
#include "quota/standing.h"

namespace weir {
namespace {

template <typename Test>
const Standing* tightest(const Standings& standings, Test counts) {
  const Standing* found = nullptr;
  for (const Standing& standing : standings) {
    if (standing.limit->mode != Mode::shadow && counts(standing.limit->unit) &&
        (found == nullptr || standing.remaining() < found->remaining())) {
      found = &standing;
    }
  }
  return found;
}

bool is_requests(Unit unit) { return unit == Unit::requests; }

bool is_tokens(Unit unit) {
  return unit == Unit::tokens || unit == Unit::input_tokens || unit == Unit::output_tokens;
}

void add_openai(http::HeaderLines& headers, const std::array<std::string_view, 3>& names,
                const Standing* standing, Time now) {
  if (standing == nullptr) return;
  headers.add(names[0], standing->allowance());
  headers.add(names[1], standing->remaining());
  if (standing->resets_at != kNever) headers.add(names[2], format_wait(standing->resets_at - now));
}

void add_anthropic(http::HeaderLines& headers, const std::string& prefix,
                   const Standing* standing) {
  if (standing == nullptr) return;
  headers.add(prefix + "limit", standing->allowance());
  headers.add(prefix + "remaining", standing->remaining());
  if (standing->resets_at != kNever) headers.add(prefix + "reset", standing->reset_text());
}

void add_openai_headers(http::HeaderLines& headers, const Standings& standings, Time now) {
  add_openai(headers,
             {"x-ratelimit-limit-requests", "x-ratelimit-remaining-requests",
              "x-ratelimit-reset-requests"},
             tightest(standings, is_requests), now);
  add_openai(
      headers,
      {"x-ratelimit-limit-tokens", "x-ratelimit-remaining-tokens", "x-ratelimit-reset-tokens"},
      tightest(standings, is_tokens), now);
}

void add_anthropic_headers(http::HeaderLines& headers, const Standings& standings) {
  add_anthropic(headers, "anthropic-ratelimit-requests-", tightest(standings, is_requests));
  add_anthropic(headers, "anthropic-ratelimit-tokens-", tightest(standings, is_tokens));
  add_anthropic(headers, "anthropic-ratelimit-input-tokens-",
                tightest(standings, [](Unit unit) { return unit == Unit::input_tokens; }));
  add_anthropic(headers, "anthropic-ratelimit-output-tokens-",
                tightest(standings, [](Unit unit) { return unit == Unit::output_tokens; }));
}

std::string warning_of(const Standing& standing) {
  const Limit& limit = *standing.limit;
  const std::int64_t remaining = standing.remaining();
  std::string text =
      fmt::format("scope={}; unit={}; per={}; used={}%; remaining={}",
                  name_of(limit.scope_under(standing.party->scope)), name_of(limit.unit),
                  limit.per.text(), standing.percent_of(standing.used),
                  limit.unit == Unit::usd ? format_dollars(remaining) : std::to_string(remaining));
  if (standing.resets_at == kNever) return text;
  return text + "; resets_at=" + standing.reset_text();
}

}  // namespace

void add_limit_headers(http::HeaderLines& headers, const Hold& hold, Time now, Protocol protocol,
                       bool is_spent) {
  const Standings standings = standings_of(hold.claims, hold.parties, now);
  if (protocol == Protocol::messages) {
    add_anthropic_headers(headers, standings);
    add_claude_code_headers(headers, standings, is_spent);
  } else {
    add_openai_headers(headers, standings, now);
  }
  if (protocol == Protocol::responses) add_codex_headers(headers, standings, now);

  std::string warnings;
  for (const Standing& standing : standings) {
    if (standing.limit->mode != Mode::shadow && standing.limit->unit != Unit::concurrent &&
        standing.state() != Standing::State::ok) {
      warnings.append(warnings.empty() ? "" : ", ").append(warning_of(standing));
    }
  }
  if (!warnings.empty()) headers.add("x-weir-warning", warnings);
}

}  // namespace weir
