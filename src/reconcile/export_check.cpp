#include <absl/container/flat_hash_set.h>
#include <fmt/core.h>

#include "reconcile/checks.h"
#include "reconcile/price_check.h"
#include "reconcile/usage_export.h"

namespace weir::reconcile {
namespace {

using Use = UsageExport::Use;

// The longest that a call is taken to last, and so to reach into the export from before it.
constexpr Micros kLongestCall = std::chrono::hours{1};

// What the ledger has for one period and model.
struct Booked {
  Use inside;      // Calls that began and ended in the period.
  Use straddling;  // Calls that began or ended in it: the provider counts each in one of the two.
  Use admitted;
  Nanodollars cost = 0;
  std::int64_t failed = 0;  // Free to the caller, though the provider may bill them.
  Nanodollars cost_of_failed = 0;
  std::int64_t cut_short = 0;
  const Price* price = nullptr;
};

void add_call(Use& use, const Entry& call) {
  ++use.requests;
  use.usage += call.usage;
}

class ExportCheck {
 public:
  ExportCheck(Run& run, const UsageExport& usage) : run_{run}, export_{usage} {
    for (const auto& [key, use] : usage.uses) models_.insert(key.second);
    for (const auto& [start, end] : usage.periods) {
      if (start < run.options.span().from || end > run.options.span().to) continue;
      span_.include(start);
      span_.include(end - Micros{1});
    }
  }

  Task<> check() {
    Report& report = run_.report;
    report.span = span_;
    report.rows = export_.rows;
    const Span sought{span_.widened(kLongestCall).from, span_.to};
    const auto visit = [&](const Charge& charge) { add(charge); };
    const auto read = [&](Database& db, Stretch piece) {
      for_each_charge(db, piece, sought, visit);
    };
    const Stretch stretch = co_await stretch_of(run_, sought);
    co_await scan_pieces(run_, "comparing", pieces_of(stretch), read);

    const auto compare_all = [&](Database& /*db*/) {
      for (const auto& [key, use] : export_.uses) booked_.try_emplace(key);
      for (const auto& [key, booked] : booked_) compare(key, booked);
    };
    co_await run_.read(compare_all);
    prices_.finish();
    add_notes();
  }

 private:
  // The export's name for the call's model. Empty if the call is not the export's concern.
  std::optional<std::string> model_in_export(const Entry& call) {
    const Served& served = run_.prices.served(call.model, call.deployment);
    const DeploymentConfig* deployment = served.deployment;
    if (deployment != nullptr && deployment->provider->name != export_.provider)
      return std::nullopt;
    if (models_.contains(served.provider_model)) return served.provider_model;
    if (call.protocol == Protocol::embeddings || deployment == nullptr) return std::nullopt;
    if (models_.contains("")) return "";
    // At any other address it may be a server that only speaks the provider's protocol.
    const bool is_at_provider = deployment->api_base == deployment->provider->default_base;
    return is_at_provider ? std::optional{served.provider_model} : std::nullopt;
  }

  // The time between two periods counts as one in which the provider saw nothing.
  [[nodiscard]] Time period_of(Time time) const {
    const auto next = export_.periods.upper_bound(time);
    if (next == export_.periods.begin()) return kEpoch;
    const auto& [start, end] = *std::prev(next);
    return time < end ? start : end;
  }

  void add(const Charge& charge) {
    const Entry& call = charge.net;
    const std::optional<std::string> model = model_in_export(call);
    if (!model || !is_asked_about(*model)) return;
    if (span_.holds(call.id.time)) prices_.check(charge);
    const Time began = period_of(call.id.time);
    const Time ended = period_of(call.id.time + call.duration);
    if (charge.stands() && ended != began) add_call(booked_[{ended, *model}].straddling, call);

    Booked& booked = booked_[{began, *model}];
    if (call.outcome == Outcome::provider_error) {
      ++booked.failed;
      add_money_to(booked.cost_of_failed, call.operator_cost);
    }
    if (!charge.stands()) return;
    add_call(ended == began ? booked.inside : booked.straddling, call);
    add_call(booked.admitted, call);
    add_money_to(booked.cost, call.cost);
    booked.cut_short += call.outcome == Outcome::caller_left ? 1 : 0;
    if (const Price* price = run_.prices.written(call)) booked.price = price;
  }

  bool is_asked_about(const std::string& model) {
    const std::string& asked = run_.options.model;
    return asked.empty() || model.empty() || run_.prices.named(asked).provider_model == model;
  }

  // Whether each count can be met by some of the straddling calls. `more` lets the provider have
  // more.
  [[nodiscard]] bool agrees(const Use& billed, const Booked& booked, bool more) const {
    const auto fits = [&](std::int64_t count, std::int64_t inside, std::int64_t straddling) {
      return count >= inside && (more || count <= inside + straddling);
    };
    const auto tokens_fit = [&](std::int64_t TokenUsage::* part) {
      return fits(billed.usage.*part, booked.inside.usage.*part, booked.straddling.usage.*part);
    };
    return tokens_fit(&TokenUsage::input) && tokens_fit(&TokenUsage::output) &&
           (!export_.counts_cached || tokens_fit(&TokenUsage::cached)) &&
           (!export_.counts_cache_writes || tokens_fit(&TokenUsage::cache_write)) &&
           (!export_.counts_requests || fits(billed.requests, booked.inside.requests,
                                             booked.straddling.requests + booked.failed));
  }

  Nanodollars cost_of(const Use& billed, const Booked& booked, const UsageExport::Key& key) {
    if (booked.price == nullptr) {
      const Tariff* tariff = run_.prices.named(key.second).tariff.get();
      return tariff == nullptr ? 0 : tariff->price(0, {.time = key.first}).cost(billed.usage);
    }
    if (billed.usage == TokenUsage{}) return 0;
    TokenUsage usage = booked.admitted.usage;
    usage.input = billed.usage.input;
    usage.output = billed.usage.output;
    if (export_.counts_cached) usage.cached = billed.usage.cached;
    if (export_.counts_cache_writes) usage.cache_write = billed.usage.cache_write;
    return booked.cost + booked.price->cost(usage) - booked.price->cost(booked.admitted.usage);
  }

  [[nodiscard]] Flaw flaw_of(const Use& billed, const Booked& booked) const {
    if (booked.admitted.requests == 0) return Flaw::missing;
    if (billed.line == 0) return Flaw::unlogged;
    if (!export_.counts_requests) return Flaw::miscounted;
    if (billed.requests < booked.inside.requests) return Flaw::unlogged;
    const std::int64_t most = booked.inside.requests + booked.straddling.requests + booked.failed;
    return billed.requests > most ? Flaw::missing : Flaw::miscounted;
  }

  [[nodiscard]] std::string use_text(const Use& use) const {
    const TokenUsage& usage = use.usage;
    return fmt::format("{}{} input tokens ({} cached, {} written to the cache) and {} output",
                       export_.counts_requests ? fmt::format("{} calls, ", use.requests) : "",
                       usage.input, usage.cached, usage.cache_write, usage.output);
  }

  void compare(const UsageExport::Key& key, const Booked& booked) {
    const auto found = export_.uses.find(key);
    const Use billed = found == export_.uses.end() ? Use{} : found->second;
    if (!span_.holds(key.first) || !is_asked_about(key.second) || agrees(billed, booked, false))
      return;
    const Nanodollars cost = cost_of(billed, booked, key);
    if (booked.cost_of_failed > 0 && agrees(billed, booked, true) &&
        cost - booked.cost <= booked.cost_of_failed) {
      return;
    }
    std::string message = fmt::format("The ledger has {}; the provider has {}.",
                                      use_text(booked.admitted), use_text(billed));
    if (booked.failed + booked.cut_short > 0) {
      message += fmt::format(
          " Calls that failed or were cut short, for which a provider may bill "
          "more than is charged: {}.",
          booked.failed + booked.cut_short);
    }
    const TokenUsage& charged = booked.admitted.usage;
    run_.report.add({.flaw = flaw_of(billed, booked),
                     .message = std::move(message),
                     .line = billed.line,
                     .model = key.second,
                     .time = key.first,
                     .charged = {charged.input, charged.output, booked.cost},
                     .expected = {billed.usage.input, billed.usage.output, cost}});
  }

  void add_notes() {
    Report& report = run_.report;
    if (span_.is_empty()) report.notes.emplace_back("The file has no whole period to check.");
    if (export_.batch_rows > 0) {
      report.notes.push_back(fmt::format(
          "Rows left out as batch use, which does not pass through weir: {}.", export_.batch_rows));
    }
    if (report.count() == 0) return;
    if (span_.to > report.started_at) {
      report.notes.emplace_back(
          "The last period is not over, so the export may lack its latest calls.");
    }
    if (run_.options.apply) {
      report.notes.emplace_back(
          "An export's totals do not say whose calls are wrong. To book corrections, load a "
          "per-request log.");
    }
  }

  Run& run_;
  const UsageExport& export_;
  PriceCheck prices_{run_};
  absl::flat_hash_set<std::string> models_;
  Span span_ = kNoSpan;
  absl::btree_map<UsageExport::Key, Booked> booked_;
};

}  // namespace

Task<> check_export(Run& run, const UsageExport& usage) {
  ExportCheck check{run, usage};
  co_await check.check();
}

}  // namespace weir::reconcile
