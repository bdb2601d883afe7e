#include "api/explain_json.h"

#include <fmt/core.h>

#include <cmath>

namespace weir::api {
namespace {

constexpr std::size_t kTopSessions = 5;

using NamedFigures = std::initializer_list<std::pair<std::string_view, Figure>>;

struct Remedy {
  std::string_view control;
  std::string advice;
  Amount saving;
};

json::object use_json(const Amount& amount, json::object into = {}) {
  into["requests"] = amount.requests;
  into["tokens"] = amount.tokens;
  into["usd"] = to_dollars(amount.cost);
  return into;
}

Remedy amplification_remedy(const Figures& figures) {
  const Amount& sub_calls = figures[Figure::sub_calls];
  return {"session_limit",
          "Send x-session-id and set a limit with scope: session, so that a task that loops or "
          "fans out is stopped. The saving is all of the loops and half of the sub-calls.",
          figures[Figure::loops] + Amount{0, sub_calls.tokens / 2, sub_calls.cost / 2}};
}

Remedy reinjection_remedy(const Figures& figures) {
  const Amount& caching = figures[Figure::saved_by_caching];
  const Amount& trimming = figures[Figure::saved_by_trimming];
  if (std::pair{trimming.cost, trimming.tokens} > std::pair{caching.cost, caching.tokens}) {
    return {"max_context_tokens",
            fmt::format("Set max_context_tokens to {}, which drops the oldest turns of long "
                        "conversations.",
                        kSuggestedContextTokens),
            trimming};
  }
  return {"prompt_caching",
          "Set prompt_caching, so that the provider reads a repeated prefix from its cache. Token "
          "limits gain too if cached_token_weight is below 1.",
          caching};
}

Remedy verbosity_remedy(const Figures& figures) {
  const Amount& caps = figures[Figure::suggested_caps];
  const std::string cap = caps.requests > 0 ? fmt::format(" to about {}, twice the usual answer",
                                                          caps.tokens / caps.requests)
                                            : "";
  return {"max_output_tokens",
          fmt::format("Ask for brief answers, and set max_output_tokens{}.", cap),
          figures[Figure::saved_by_cap]};
}

Remedy retries_remedy(const Figures& figures) {
  return {"idempotency_key",
          "Send the same Idempotency-Key with each attempt, so that a repeat is answered without "
          "charge, and back off between attempts.",
          figures[Figure::repeats]};
}

Remedy metering_remedy(const Figures& figures) {
  return {"reconcile", "An operator returns what is still uncorrected with weir reconcile --apply.",
          figures[Figure::uncorrected]};
}

class BreakdownWriter {
 public:
  BreakdownWriter(const Breakdown& breakdown, absl::FunctionRef<json::value(OwnerId)> name_of_key)
      : breakdown_{breakdown}, figures_{breakdown.figures}, name_of_key_{name_of_key} {}

  [[nodiscard]] json::array causes() const {
    using enum Figure;
    json::object reinjection = cause(Drain::reinjection, "context_reinjection",
                                     "Context re-injection", reinjection_remedy(figures_),
                                     {{"cached", resent_cached}, {"uncached", resent_uncached}});
    reinjection["growth"] = growth();
    return {cause(Drain::amplification, "agent_amplification", "Agent amplification",
                  amplification_remedy(figures_), {{"sub_calls", sub_calls}, {"loops", loops}}),
            std::move(reinjection),
            cause(Drain::verbosity, "verbose_output", "Verbose output", verbosity_remedy(figures_),
                  {{"above_norm", above_norm}, {"cut_at_cap", cut_at_cap}}),
            cause(Drain::retries, "retry_storms", "Retry storms", retries_remedy(figures_),
                  {{"repeats", repeats}}),
            cause(Drain::metering, "metering_errors", "Metering errors", metering_remedy(figures_),
                  {{"corrected", corrected}, {"uncorrected", uncorrected}})};
  }

  [[nodiscard]] json::object remainder() const {
    const NamedFigures parts{{"ordinary", Figure::ordinary},
                             {"refunds", Figure::refunds},
                             {"compensation", Figure::compensation},
                             {"pending", Figure::pending}};
    Amount sum;
    for (const auto& [name, figure] : parts) sum += figures_[figure];
    return share(sum, parts, {});
  }

 private:
  [[nodiscard]] json::object share(const Amount& amount, NamedFigures parts,
                                   json::object into) const {
    into = use_json(amount, std::move(into));
    const auto all = static_cast<double>(figures_[Figure::total].tokens);
    into["percent"] =
        all > 0 ? std::round(static_cast<double>(amount.tokens) / all * 1e4) / 100 : 0;
    json::object& listed = into["parts"].emplace_object();
    for (const auto& [name, figure] : parts) listed[name] = use_json(figures_[figure]);
    return into;
  }

  [[nodiscard]] json::object cause(Drain drain, std::string_view name, std::string_view title,
                                   const Remedy& remedy, NamedFigures parts) const {
    json::object cause = share(figures_.of(drain), parts, {{"cause", name}, {"title", title}});
    cause["top_sessions"] = top_sessions(drain);
    cause["control"] = json::object{{"name", remedy.control}, {"advice", remedy.advice}};
    cause["saving"] =
        json::object{{"tokens", remedy.saving.tokens}, {"usd", to_dollars(remedy.saving.cost)}};
    return cause;
  }

  [[nodiscard]] json::array top_sessions(Drain drain) const {
    json::array rows;
    for (const auto& [session, amount] : breakdown_.top_sessions(drain, kTopSessions)) {
      const bool is_inferred = session.name.empty();
      const std::string name =
          is_inferred ? fmt::format("~{:08x}", session.conversation) : session.name;
      rows.push_back(use_json(
          amount,
          {{"session", name}, {"inferred", is_inferred}, {"key", name_of_key_(session.key)}}));
    }
    return rows;
  }

  [[nodiscard]] json::array growth() const {
    json::array rows;
    for (std::size_t stage = 0; stage < Breakdown::kStages; ++stage) {
      const TurnUse& use = breakdown_.stages[stage];
      if (use.requests == 0) continue;
      const unsigned last = 1U << stage;
      rows.push_back(json::object{
          {"from_turn", last / 2 + 1},
          {"to_turn", stage + 1 == Breakdown::kStages ? json::value() : json::value(last)},
          {"requests", use.requests},
          {"input_tokens", use.input},
          {"resent_tokens", use.resent}});
    }
    return rows;
  }

  const Breakdown& breakdown_;
  const Figures& figures_;
  absl::FunctionRef<json::value(OwnerId)> name_of_key_;
};

}  // namespace

void add_breakdown(json::object& reply, const Breakdown& breakdown,
                   absl::FunctionRef<json::value(OwnerId)> name_of_key) {
  const BreakdownWriter writer{breakdown, name_of_key};
  reply["total"] = use_json(breakdown.figures[Figure::total]);
  reply["causes"] = writer.causes();
  reply["remainder"] = writer.remainder();
}

}  // namespace weir::api
