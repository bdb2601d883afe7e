#include <absl/container/flat_hash_map.h>
#include <absl/hash/hash.h>
#include <fmt/core.h>

#include "config/config.h"
#include "limits/calendar.h"
#include "reconcile/checks.h"
#include "reconcile/counter_check.h"
#include "reconcile/price_check.h"
#include "reconcile/rollup_check.h"
#include "routing/models.h"
#include "storage/database.h"

namespace weir::reconcile {
namespace {

constexpr Micros kUsualSpan = std::chrono::days{1};
constexpr std::int64_t kMeteredRowsPerRead = 5000;

// Finds a call that was charged twice: under one name, or as proxied and again as metered.
class RepeatFinder {
 public:
  bool is_repeat(const Entry& call) {
    if (recent_.size() > kRemembered) older_ = std::exchange(recent_, {});
    const auto mark = [&](const std::string& name) {
      return absl::HashOf(name, call.usage.input, call.usage.output);
    };
    const bool is_metered = call.deployment.empty();
    if (is_metered) {
      // Each key has request ids of its own.
      return meet(mark(call.provider_id), call.owners.key, [&](OwnerId earlier) {
        return earlier == kProxied || earlier == call.owners.key;
      });
    }
    const bool by_own_id = meet(mark(call.id.text()), kProxied, [](OwnerId) { return true; });
    // Some providers give many calls the same id.
    return by_own_id || meet(mark(call.provider_id), kProxied,
                             [](OwnerId earlier) { return earlier != kProxied; });
  }

 private:
  static constexpr std::size_t kRemembered = 800'000;
  static constexpr OwnerId kProxied = kNobody - 1;

  bool meet(std::size_t mark, OwnerId by, absl::FunctionRef<bool(OwnerId)> is_same_call) {
    if (const auto found = older_.find(mark); found != older_.end()) {
      return is_same_call(found->second);
    }
    const auto [place, is_new] = recent_.try_emplace(mark, by);
    return !is_new && is_same_call(place->second);
  }

  absl::flat_hash_map<std::size_t, OwnerId> recent_;
  absl::flat_hash_map<std::size_t, OwnerId> older_;
};

// Whole buckets, and none whose entries retention may have deleted.
Span span_to_check(const Run& run) {
  const Time now = run.report.started_at;
  const Time to = std::min(run.options.to.value_or(kNever), now + Micros{1});
  Time from = run.options.from.value_or(to - kUsualSpan);
  if (const auto retention = run.books.models.catalogue()->config()->retention) {
    from = std::max(from, now - *retention + std::chrono::hours{1});
  }
  return {bucket_of(std::max(from, kEpoch)), bucket_of(to - Micros{1}) + kBucketWidth};
}

// Each call that the metering API accepted must have its charge, and each release its refund.
Task<> check_metered_calls(Run& run, Span span) {
  std::pair<OwnerId, std::string> after{kNobody - 1, ""};
  std::int64_t seen = 0;
  const auto read = [&](Database& db) {
    Rows rows = db.query(
        "SELECT m.key_id, m.request_id, m.noted_at, CASE "
        "WHEN m.sequence = 0 OR m.noted_at < ? OR m.noted_at >= ? THEN '' "
        "WHEN NOT EXISTS (SELECT 1 FROM entries e WHERE e.sequence = m.sequence AND "
        "  e.provider_id = m.request_id) THEN 'settled, and the ledger has no charge' "
        "WHEN m.released = 1 AND NOT EXISTS (SELECT 1 FROM entries e WHERE e.amends > 0 AND "
        "  e.amends = m.sequence AND e.outcome = ?) THEN 'released, and the ledger has no refund' "
        "ELSE '' END FROM metered_calls m WHERE (m.key_id, m.request_id) > (?, ?) "
        "ORDER BY m.key_id, m.request_id LIMIT ?",
        span.from, span.to, static_cast<std::int64_t>(Outcome::refund), after.first, after.second,
        kMeteredRowsPerRead);
    for (seen = 0; rows.next(); ++seen) {
      after.first = rows.integer(0);
      after.second = rows.text(1);
      if (rows.text(3).empty()) continue;
      run.report.add({.flaw = Flaw::missing,
                      .message = fmt::format("The call was {} for it.", rows.text(3)),
                      .request_id = after.second,
                      .key = after.first,
                      .time = rows.time(2)});
    }
  };
  std::int64_t done = 0;
  for (seen = kMeteredRowsPerRead; seen == kMeteredRowsPerRead; done += seen) {
    co_await run.show_progress("checking metered calls", done, done + kMeteredRowsPerRead);
    co_await run.read(read);
  }
}

}  // namespace

Task<> check_inside(Run& run) {
  const Span span = run.report.span = span_to_check(run);
  co_await run.corrections.load(span);
  const Stretch stretch = co_await check_rollups(run, span);

  PriceCheck prices{run};
  RepeatFinder repeats;
  CounterCheck counters{run};
  const auto check = [&](const Charge& charge) {
    const Entry& call = charge.net;
    const bool is_repeat = charge.stands() && repeats.is_repeat(call);
    if (!run.options.covers(call)) return;
    counters.watch(call);
    if (!is_repeat) {
      prices.check(charge);
      return;
    }
    prices.count(charge);
    Finding finding =
        Finding::about(call, Flaw::duplicate, "An earlier entry has the same id and tokens.");
    finding.bookable = true;
    run.corrections.propose(charge, Due::nothing_for(call), std::move(finding));
  };
  const auto read = [&](Database& db, Stretch piece) { for_each_charge(db, piece, span, check); };
  co_await scan_pieces(run, "checking charges", pieces_of(stretch), read);
  prices.finish();
  co_await check_metered_calls(run, span);
  co_await counters.check();
}

}  // namespace weir::reconcile
