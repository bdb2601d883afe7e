#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/units.h"
#include "limits/calendar.h"

namespace weir {

enum class Unit : std::uint8_t { requests, tokens, input_tokens, output_tokens, usd, concurrent };
enum class Algorithm : std::uint8_t { token_bucket, leaky_bucket, sliding_window, fixed_window };
enum class Mode : std::uint8_t { hard, soft, shadow };
enum class Scope : std::uint8_t { gateway, team, user, key, customer, deployment, session };

// In the order of the enumerators.
inline constexpr std::array<std::string_view, 6> kUnitNames{
    "requests", "tokens", "input_tokens", "output_tokens", "usd", "concurrent"};
inline constexpr std::array<std::string_view, 4> kAlgorithmNames{"token_bucket", "leaky_bucket",
                                                                 "sliding_window", "fixed_window"};
inline constexpr std::array<std::string_view, 3> kModeNames{"hard", "soft", "shadow"};

std::string_view name_of(Unit unit);
std::string_view name_of(Algorithm algorithm);
std::string_view name_of(Mode mode);
std::string_view name_of(Scope scope);

// Whether `name` is `pattern`, in which each * stands for any text.
bool matches_pattern(std::string_view pattern, std::string_view name);

struct Limit {
  Unit unit = Unit::requests;
  Period per;              // `total` for `concurrent`.
  std::int64_t limit = 0;  // Nanodollars for `usd`.
  std::int64_t burst = 0;  // A bucket's size; equal to `limit` unless set.
  Algorithm algorithm = Algorithm::token_bucket;
  Mode mode = Mode::hard;
  std::vector<std::string> models;  // Sorted patterns. Empty: every model.
  bool per_session = false;         // Each of the owner's sessions has a counter of its own.
  bool counts_sessions = false;     // A `concurrent` limit on active sessions, and not on calls.

  // A hard limit with the default algorithm for its period.
  static Limit make(Unit unit, Period per, std::int64_t limit);

  // A quota guards an allowance; anything else is a rate, which guards capacity.
  [[nodiscard]] bool is_quota() const;
  [[nodiscard]] bool is_window() const;  // Fixed or sliding.
  [[nodiscard]] std::string_view unit_name() const;
  [[nodiscard]] Scope scope_under(Scope owner) const {
    return per_session ? Scope::session : owner;
  }
  [[nodiscard]] bool covers(std::string_view model) const;
  // Whether both say how much of the same thing may be used, so that one replaces the other.
  [[nodiscard]] bool same_subject(const Limit& other) const;
  [[nodiscard]] std::string amount_text(std::int64_t amount) const;  // "1200" or "$0.25".
  [[nodiscard]] std::string text() const;                            // "60 requests per minute".

  bool operator==(const Limit&) const = default;
};

// Extra allowance for an owner's windowed quotas in one unit, other than those for each session.
struct Grant {
  OwnerId id = kNobody;  // The ledger records what it paid under this id.
  Unit unit = Unit::tokens;
  std::optional<Period> per;  // Empty: every such quota.
  std::int64_t amount = 0;
  Time starts;
  Time expires;
  std::vector<std::string> models;  // The quotas must have just these.

  [[nodiscard]] bool extends(const Limit& limit) const;
};

}  // namespace weir
