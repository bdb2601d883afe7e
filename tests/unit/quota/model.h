#pragma once

#include <algorithm>
#include <list>
#include <map>
#include <vector>

#include "core/result.h"
#include "limits/limit.h"

// The rules of hard quotas at their plainest, for the simulation to compare with: every figure is
// summed afresh from a list of charges. It shares no logic with the product.
namespace weir::test::model {

inline constexpr std::int64_t kInputPrice = 1;  // Nanodollars a token.
inline constexpr std::int64_t kOutputPrice = 5;

struct Use {
  std::int64_t input = 0;
  std::int64_t output = 0;
  std::int64_t requests = 1;

  [[nodiscard]] std::int64_t in(Unit unit) const {
    if (unit == Unit::tokens) return input + output;
    return unit == Unit::usd ? input * kInputPrice + output * kOutputPrice : requests;
  }
};

struct Grant {  // Of tokens.
  std::int64_t amount = 0;
  Time starts;
  Time expires;
};

struct Charge {
  Time time;
  Use use;
  std::map<const Grant*, std::int64_t> paid;
};

struct Hold {
  Time time;
  Use use;
  std::vector<Limit> limits;  // Those that the owner had at the time.
};

// Fixed windows of seconds or days, in UTC.
inline Time window_end(const Limit& limit, Time time) {
  if (limit.per.kind == Period::Kind::total) return kNever;
  const Micros length =
      std::chrono::seconds{limit.per.count * (limit.per.kind == Period::Kind::days ? 86'400 : 1)};
  return kEpoch + (time.time_since_epoch() / length + 1) * length;
}

struct Balance {
  std::int64_t used = 0;
  std::int64_t paid = 0;  // By grants, in this window.
  std::int64_t left = 0;  // In grants.
  std::int64_t held = 0;
};

// Has at most one hard quota of tokens, if it has grants.
struct Owner {
  std::vector<Limit> limits;
  std::list<Grant> grants;
  std::map<int, Charge> charges;  // By call. A refund erases one.
  std::map<int, Hold> holds;

  [[nodiscard]] std::int64_t left_in(const Grant& grant) const {
    std::int64_t left = grant.amount;
    for (const auto& [call, charge] : charges) {
      if (charge.paid.contains(&grant)) left -= charge.paid.at(&grant);
    }
    return left;
  }

  [[nodiscard]] Balance balance(const Limit& limit, Time now) const {
    const auto in_window = [&](Time time) {
      return window_end(limit, time) == window_end(limit, now);
    };
    const bool takes_grants = limit.unit == Unit::tokens;
    Balance sum;
    for (const auto& [call, charge] : charges) {
      if (!in_window(charge.time) || limit.unit == Unit::concurrent) continue;
      sum.used += charge.use.in(limit.unit);
      for (const auto& [grant, amount] : charge.paid) sum.paid += takes_grants ? amount : 0;
    }
    for (const Grant& grant : grants) {
      if (takes_grants && grant.starts <= now && now < grant.expires) sum.left += left_in(grant);
    }
    std::int64_t held_in_other_windows = 0;
    for (const auto& [call, hold] : holds) {
      for (const Limit& held : hold.limits) {
        if (held.unit != limit.unit || held.per != limit.per || held.mode != limit.mode) continue;
        (in_window(hold.time) ? sum.held : held_in_other_windows) += hold.use.in(limit.unit);
      }
    }
    sum.held += std::min(sum.left, held_in_other_windows);
    return sum;
  }

  // Spends the allowances in order of expiry. False if they did not cover it.
  bool charge(int call, Time time, Use use, Time now, bool was_held) {
    Charge charge{time, use};
    bool covered = true;
    for (const Limit& limit : limits) {
      if (limit.algorithm != Algorithm::fixed_window || limit.mode == Mode::shadow) continue;
      const Balance before = balance(limit, time);
      std::multimap<Time, std::pair<const Grant*, std::int64_t>> allowances;
      allowances.insert({window_end(limit, time), {{}, limit.limit - before.used + before.paid}});
      for (const Grant& grant : grants) {
        const bool has_begun = grant.starts <= time || (was_held && grant.starts <= now);
        if (limit.unit == Unit::tokens && has_begun && time < grant.expires) {
          allowances.insert({grant.expires, {&grant, left_in(grant)}});
        }
      }
      std::int64_t owed = use.in(limit.unit);
      for (const auto& [expiry, allowance] : allowances) {
        const std::int64_t spent = std::clamp<std::int64_t>(allowance.second, 0, owed);
        if (allowance.first != nullptr) charge.paid[allowance.first] = spent;
        owed -= spent;
      }
      covered &= owed == 0;
    }
    charges[call] = charge;
    return covered;
  }

  [[nodiscard]] std::int64_t tokens_since(Time time, bool held, Time until = kNever) const {
    std::int64_t sum = 0;
    const auto add = [&](const auto& all) {
      for (const auto& [call, one] : all) {
        if (one.time >= time && one.time <= until) sum += one.use.in(Unit::tokens);
      }
    };
    held ? add(holds) : add(charges);
    return sum;
  }
};

struct Decision {
  std::optional<Cause> refusal;
  std::int64_t cap = 0;
};

inline Decision decide(const std::vector<std::pair<Limit, Balance>>& quotas, std::int64_t input,
                       std::int64_t cap) {
  const auto fits = [&](std::int64_t output, bool with_holds) {
    return std::ranges::all_of(quotas, [&](const auto& quota) {
      const auto& [limit, balance] = quota;
      return balance.used + (with_holds ? balance.held : 0) + Use{input, output}.in(limit.unit) <=
             limit.limit + balance.paid + balance.left;
    });
  };
  while (cap > 0 && !fits(cap, false)) --cap;
  if (cap == 0) return {Cause::quota_spent};
  if (!fits(cap, true)) return {Cause::rate_limited};
  return {{}, cap};
}

}  // namespace weir::test::model
