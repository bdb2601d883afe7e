#include "reconcile/reconciler.h"

#include <fmt/core.h>

#include "core/log.h"
#include "insight/alerts.h"
#include "reconcile/checks.h"
#include "reconcile/report_rows.h"
#include "routing/models.h"

namespace weir::reconcile {
namespace {

// Soon enough that a gateway which restarts often is still checked.
constexpr Micros kFirstCheckAfter = std::chrono::minutes{10};
constexpr Micros kSchedulePoll = std::chrono::seconds{30};
constexpr Micros kLeastLookBack = std::chrono::days{1};

bool is_above_tolerance(const Report& report, const ReconciliationConfig& config) {
  if (report.source == Source::reprice) return false;
  // Inside, even what has no amount means that weir itself is at fault.
  if (report.source == Source::ledger) return report.count() > 0;
  const auto exceeds = [&](std::int64_t off, std::int64_t checked) {
    return 100.0 * static_cast<double>(off) >
           config.tolerance_percent * static_cast<double>(checked);
  };
  const Nanodollars cost = report.overcharged.cost + report.undercharged.cost;
  const std::int64_t tokens = report.overcharged.tokens + report.undercharged.tokens;
  if (cost > 0 && cost <= config.tolerance_cost) return false;
  return exceeds(cost, report.entries.cost) || exceeds(tokens, report.entries.tokens);
}

void raise_alert(const Books& books, Database& db, const Report& report) {
  json::object body;
  body["type"] = "reconciliation";
  body["message"] = fmt::format(
      "Reconciliation {} ({}) has {} findings: ${} and {} tokens overcharged, ${} and {} tokens "
      "undercharged.",
      report.id, name_of(report.source), report.count(), format_dollars(report.overcharged.cost),
      report.overcharged.tokens, format_dollars(report.undercharged.cost),
      report.undercharged.tokens);
  body["reconciliation_id"] = report.id;
  copy_members(report.summary(), {"source", "from", "to", "counts", "overcharged", "undercharged"},
               body);
  books.alerts.publish(db, fmt::format("reconciliation {}", report.signature()), std::move(body),
                       books.clock.now());
}

}  // namespace

Task<Result<std::string>> Reconciler::start(Source source, Options options, Check check,
                                            bool in_background) {
  auto run = std::make_unique<Run>(books_, std::move(options), source);
  std::string id = run->report.id;
  const auto insert = [&](Transaction& transaction) { insert_report(transaction.db, run->report); };
  const Result<> stored = co_await books_.ledger.store().append(insert);
  if (!stored) co_return stored.error();
  Task<> rest = carry_out(std::move(run), std::move(check));
  if (in_background) {
    spawn(std::move(rest));
  } else {
    co_await rest;
  }
  co_return id;
}

Task<> Reconciler::carry_out(std::unique_ptr<Run> run, Check check) {
  Report& report = run->report;
  try {
    co_await check(*run);
    report.progress.done = report.progress.total;
    // Or a misspelt model would pass for a clean one.
    if (!report.options.model.empty() && report.entries.count == 0) {
      report.notes.emplace_back("No call matches.");
    }
  } catch (const std::exception& error) {
    report.error = error.what();
    log::error("reconciliation {} failed: {}", report.id, error.what());
  }
  report.finished_at = books_.clock.now();
  report.alerted = is_above_tolerance(report, books_.models.catalogue()->config()->reconciliation);
  ReportText text;
  const auto render = [&] {
    check = nullptr;  // Frees the file.
    text = {json_text(report.summary()), json_text(report.findings())};
  };
  co_await spare_time_.run(render);
  const auto finish = [&](Transaction& transaction) {
    update_report(transaction.db, report.id, text, report.finished_at);
    if (report.alerted) raise_alert(books_, transaction.db, report);
  };
  co_await books_.ledger.store().append(finish);
}

Task<> Reconciler::keep_schedule() {
  const Time started = books_.clock.now();
  while (true) {
    const std::optional<Micros> every = books_.models.catalogue()->config()->reconciliation.every;
    co_await sleep_for(std::min(kSchedulePoll, every.value_or(kSchedulePoll)));
    if (every && books_.ledger.store().leads()) {
      co_await run_if_due(started + std::min(*every, kFirstCheckAfter), *every);
    }
  }
}

Task<> Reconciler::run_if_due(Time first_due, Micros every) {
  const auto read = [](Database& db) -> Result<std::optional<Time>> {
    return last_scheduled_start(db);
  };
  const Result<std::optional<Time>> found = co_await books_.ledger.store().read(read);
  if (!found) co_return;
  const std::optional<Time> last = *found;
  const Time now = books_.clock.now();
  if (now < (last ? *last + every : first_due)) co_return;
  // Back to before the last run, to take in the calls that were then under way.
  Options options{
      .from = std::min(now - kLeastLookBack, last.value_or(now) - std::chrono::hours{1}),
      .scheduled = true};
  co_await start(Source::ledger, std::move(options), check_inside, false);
}

}  // namespace weir::reconcile
