#include "gateway/limit_headers.h"

#include <fmt/core.h>

#include <array>

#include "quota/standing.h"

namespace weir {
namespace {

using Names = std::array<std::string_view, 3>;
constexpr Names kRequestHeaders{"x-ratelimit-limit-requests", "x-ratelimit-remaining-requests",
                                "x-ratelimit-reset-requests"};
constexpr Names kTokenHeaders{"x-ratelimit-limit-tokens", "x-ratelimit-remaining-tokens",
                              "x-ratelimit-reset-tokens"};

void add_tightest(http::HeaderLines& headers, const Names& names, const Standing* tightest,
                  Time now) {
  if (tightest == nullptr) return;
  headers.add(names[0], tightest->allowance());
  headers.add(names[1], tightest->remaining());
  if (tightest->resets_at != kNever) headers.add(names[2], format_wait(tightest->resets_at - now));
}

std::string warning_of(const Standing& standing) {
  const Limit& limit = *standing.limit;
  const std::int64_t remaining = standing.remaining();
  std::string text = fmt::format(
      "scope={}; unit={}; per={}; used={}%; remaining={}", name_of(standing.party->scope),
      name_of(limit.unit), limit.per.text(), standing.percent_of(standing.used),
      limit.unit == Unit::usd ? format_dollars(remaining) : std::to_string(remaining));
  if (standing.resets_at == kNever) return text;
  return text + "; resets_at=" + standing.reset_text();
}

}  // namespace

void add_limit_headers(http::HeaderLines& headers, const Hold& hold, Time now) {
  const Standings standings = standings_of(hold.claims, hold.parties, now);
  const Standing* requests = nullptr;
  const Standing* tokens = nullptr;
  std::string warnings;
  for (const Standing& standing : standings) {
    const Unit unit = standing.limit->unit;
    if (standing.limit->mode == Mode::shadow || unit == Unit::concurrent) continue;
    if (standing.state() != Standing::State::ok) {
      warnings.append(warnings.empty() ? "" : ", ").append(warning_of(standing));
    }
    if (unit == Unit::usd) continue;
    const Standing*& tightest = unit == Unit::requests ? requests : tokens;
    if (tightest == nullptr || standing.remaining() < tightest->remaining()) tightest = &standing;
  }
  add_tightest(headers, kRequestHeaders, requests, now);
  add_tightest(headers, kTokenHeaders, tokens, now);
  if (!warnings.empty()) headers.add("x-weir-warning", warnings);
}

}  // namespace weir
