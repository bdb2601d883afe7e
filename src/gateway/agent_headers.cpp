#include "gateway/agent_headers.h"

#include <fmt/core.h>

#include <array>

namespace weir {
namespace {

double used_share(const Standing& standing) {
  if (standing.allowance() == 0) return 1;
  return std::min(1.0,
                  static_cast<double>(standing.used) / static_cast<double>(standing.allowance()));
}

template <typename Test>
const Standing* fullest(std::span<const Standing> standings, Test test) {
  const Standing* found = nullptr;
  for (const Standing& standing : standings) {
    if (standing.limit->is_quota() && standing.limit->mode != Mode::shadow && test(standing) &&
        (found == nullptr || used_share(standing) > used_share(*found))) {
      found = &standing;
    }
  }
  return found;
}

const Standing* fullest(std::span<const Standing> standings) {
  return fullest(standings, [](const Standing& /*any*/) { return true; });
}

void add_reset(http::HeaderLines& headers, const std::string& name, const Standing& standing) {
  if (standing.resets_at == kNever) return;
  headers.add(
      name, std::chrono::ceil<std::chrono::seconds>(standing.resets_at).time_since_epoch().count());
}

struct Bar {
  std::string_view name;
  std::string_view claim;
};
constexpr std::array<Bar, 3> kBars{
    {{"5h", "five_hour"}, {"7d", "seven_day"}, {"overage", "overage"}}};

// Claude Code knows two windows by name, and shows any other as a spend cap.
const Bar& bar_of(const Standing& standing) {
  if (standing.limit->per == Period{Period::Kind::seconds, 5 * 3600}) return kBars[0];
  return standing.limit->per == Period{Period::Kind::days, 7} ? kBars[1] : kBars[2];
}

std::string_view status_of(const Standing& standing, bool is_rejected) {
  if (is_rejected) return "rejected";
  return standing.state() == Standing::State::ok ? "allowed" : "allowed_warning";
}

void add_bar(http::HeaderLines& headers, const std::string& prefix, const Standing& standing,
             bool is_rejected) {
  headers.add(prefix + "status", status_of(standing, is_rejected));
  headers.add(prefix + "utilization", fmt::format("{:.4f}", used_share(standing)));
  add_reset(headers, prefix + "reset", standing);
  int passed = 0;
  for (const int threshold : standing.party->terms->warn_at) {
    if (standing.percent_of(standing.used) >= threshold) passed = threshold;
  }
  if (passed > 0) headers.add(prefix + "surpassed-threshold", format_decimal(passed, 2));
}

std::string period_name(Period per) {
  if (per == Period{Period::Kind::days, 1}) return "daily";
  return per == Period{Period::Kind::months, 1} ? "monthly" : per.text();
}

}  // namespace

void add_claude_code_headers(http::HeaderLines& headers, std::span<const Standing> standings,
                             bool is_spent) {
  const Standing* tightest = fullest(standings);
  if (tightest == nullptr) return;
  const std::string unified = "anthropic-ratelimit-unified-";
  headers.add(unified + "status", status_of(*tightest, is_spent));
  headers.add(unified + "representative-claim", bar_of(*tightest).claim);
  add_reset(headers, unified + "reset", *tightest);
  for (const Bar& bar : kBars) {
    const Standing* shown =
        fullest(standings, [&](const Standing& standing) { return &bar_of(standing) == &bar; });
    if (shown == nullptr) continue;
    const std::string prefix = fmt::format("{}{}-", unified, bar.name);
    const bool is_rejected = is_spent && shown == tightest;
    add_bar(headers, prefix, *shown, is_rejected);
    if (&bar != &kBars.back()) continue;
    headers.add(prefix + "period", period_name(shown->limit->per));
    if (is_rejected) headers.add(prefix + "disabled-reason", "org_spend_cap_reached");
  }
}

// The fullest quota and the fullest of another period, the shorter first.
void add_codex_headers(http::HeaderLines& headers, std::span<const Standing> standings, Time now) {
  const Standing* first = fullest(standings);
  if (first == nullptr) return;
  const Standing* second = fullest(standings, [&](const Standing& standing) {
    return standing.limit->per != first->limit->per;
  });
  const auto length_of = [now](const Standing& standing) {
    const Window window = standing.party->terms->calendar.window(standing.limit->per, now);
    return window.end - window.start;
  };
  if (second != nullptr && length_of(*second) < length_of(*first)) std::swap(first, second);
  for (const Standing* standing : {first, second}) {
    if (standing == nullptr) continue;
    const std::string prefix = standing == first ? "x-codex-primary-" : "x-codex-secondary-";
    headers.add(prefix + "used-percent", fmt::format("{:.1f}", used_share(*standing) * 100));
    if (standing->resets_at == kNever) continue;
    headers.add(prefix + "window-minutes", length_of(*standing) / std::chrono::minutes{1});
    add_reset(headers, prefix + "reset-at", *standing);
  }
}

}  // namespace weir
