// Usage: trace_bench TOKENS_A_MINUTE [--known | --cap N] < CALLS
// Replays calls through the limiter on a simulated clock. Each line of input is a call's arrival in
// microseconds, its input tokens and its output tokens. A refused call does not come back.
#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <iostream>
#include <map>

#include "counters/memory_counters.h"
#include "quota/claims.h"
#include "quota/demand.h"
#include "quota/recent_outputs.h"
#include "quota/verdict.h"

namespace weir {
namespace {

using namespace std::chrono_literals;

constexpr OwnerId kKey = 1;
constexpr Micros kTimeToFirstToken = 300ms;
constexpr Micros kTimePerToken = 20ms;

struct Options {
  std::int64_t tokens_a_minute = 0;
  std::optional<std::int64_t> cap;
  bool output_is_known = false;
};

struct Call {
  Time arrival;
  std::int64_t input = 0;
  std::int64_t output = 0;
};

Parties key_limited_to(std::int64_t tokens_a_minute) {
  const Limit limit = Limit::make(Unit::tokens, Period::parse("minute").value(), tokens_a_minute);
  Parties parties;
  parties.all.push_back({Scope::key, kKey, std::make_shared<Terms>(Terms{.limits = {limit}})});
  return parties;
}

// The steps of Quota::admit and Quota::settle, without the ledger.
class Replay {
 public:
  explicit Replay(const Options& options)
      : options_{options}, parties_{key_limited_to(options.tokens_a_minute)} {}

  void offer(const Call& call) {
    settle_until(call.arrival);
    const Demand demand = demand_of(call);
    Claims claims = claims_for(parties_, std::nullopt, call.arrival);
    std::optional<std::int64_t> lowered_cap;
    size_claims(claims, demand, lowered_cap);
    while (!counters_.hold_now(claims, call.arrival)) {
      if (!resize_to_afford(claims, demand, lowered_cap)) return;
    }
    const std::int64_t output = std::min(call.output, demand.cap.value_or(call.output));
    running_.emplace(call.arrival + kTimeToFirstToken + output * kTimePerToken,
                     Running{std::move(claims), demand, {.input = call.input, .output = output}});
  }

  void finish() {
    settle_until(kNever);
    fmt::print("{{\"served\": {}, \"worstDebt\": {}}}\n", served_, worst_debt_);
  }

 private:
  struct Running {
    Claims claims;
    Demand demand;
    Totals used;
  };

  [[nodiscard]] Demand demand_of(const Call& call) const {
    const bool known = options_.output_is_known;
    return {.input_bound = call.input,
            .input = call.input,
            .cap = known ? call.output : options_.cap,
            .usual_output = known ? call.output : recent_outputs_.usual(kKey)};
  }

  void settle_until(Time time) {
    while (!running_.empty() && running_.begin()->first <= time) {
      auto ended = running_.extract(running_.begin());
      auto& [claims, demand, used] = ended.mapped();
      Claim& rate = claims.front();
      recent_outputs_.note(kKey, used.output, output_floor(rate, demand));
      rate.charge = measure(rate, used);
      counters_.settle(claims, ended.key(), ended.key());
      served_ += rate.charge;
      worst_debt_ = std::max(worst_debt_, -rate.room());
    }
  }

  Options options_;
  Parties parties_;
  MemoryCounters counters_;
  RecentOutputs recent_outputs_;
  std::multimap<Time, Running> running_;  // By when they end.
  std::int64_t served_ = 0;
  std::int64_t worst_debt_ = 0;
};

}  // namespace
}  // namespace weir

int main(int argc, char** argv) try {
  weir::Options options;
  CLI::App app{"Replays the calls on standard input through the limiter"};
  app.add_option("tokens-a-minute", options.tokens_a_minute)
      ->required()
      ->check(CLI::PositiveNumber);
  app.add_option("--cap", options.cap, "The max_tokens of every call")->check(CLI::PositiveNumber);
  app.add_flag("--known", options.output_is_known, "Hold exactly what each call will use");
  CLI11_PARSE(app, argc, argv);

  weir::Replay replay{options};
  for (std::int64_t line = 1; !(std::cin >> std::ws).eof(); ++line) {
    std::int64_t arrival = 0;
    weir::Call call;
    if (!(std::cin >> arrival >> call.input >> call.output)) {
      fmt::print(stderr, "trace_bench: line {} is not three whole numbers\n", line);
      return 1;
    }
    call.arrival = weir::Time{weir::Micros{arrival}};
    replay.offer(call);
  }
  replay.finish();
} catch (const std::exception& error) {
  std::cerr << "trace_bench: " << error.what() << '\n';
  return 1;
}
