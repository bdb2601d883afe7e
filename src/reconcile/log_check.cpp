#include <fmt/core.h>

#include <algorithm>

#include "reconcile/checks.h"
#include "reconcile/row_check.h"
#include "reconcile/shared_ids.h"
#include "storage/database.h"

namespace weir::reconcile {
namespace {

// How far from its logged time a call is looked for: more than any time zone is off.
constexpr Micros kLookAround = std::chrono::hours{15};
// Calls this near to the log are counted in a note, since the log may have lost its ends.
constexpr Micros kLogEdge = std::chrono::minutes{10};

class LogCheck {
 public:
  LogCheck(Run& run, RequestLog& log) : run_{run}, log_{log} {}

  Task<> check() {
    const Span sought = log_.span().within(run_.options.span()).widened(kLookAround);
    const auto locate_piece = [&](Database& db, Stretch piece) { locate(db, piece, sought); };
    const Stretch wide = co_await stretch_of(run_, sought);
    co_await scan_pieces(run_, "finding the calls", pieces_of(wide), locate_piece);

    const Span span = choose_span();
    co_await run_.corrections.load(span);
    std::optional<SharedIds> shared;
    const auto prepare = [&](Database& /*db*/) { shared.emplace(log_); };
    co_await run_.read(prepare);
    co_await pair_calls(span, *shared);
    const auto report_rows = [&](Database& /*db*/) { report_unmatched_rows(*shared); };
    co_await run_.read(report_rows);
    finish();
  }

 private:
  using Row = RequestLog::Row;

  // Learns which ids several entries have, and what the log covers. Few columns, for speed.
  void locate(Database& db, Stretch piece, Span sought) {
    Rows rows = db.query(
        "SELECT admitted_at, id_random, provider_id, duration, model, deployment, sequence FROM "
        "entries WHERE sequence BETWEEN ? AND ? AND admitted_at >= ? AND admitted_at < ? AND "
        "outcome < ?",
        piece.first, piece.last, sought.from, sought.to,
        static_cast<std::int64_t>(Outcome::refund));
    located_through_ = piece.last;
    while (rows.next()) {
      const RequestId id{rows.time(0), static_cast<std::uint64_t>(rows.integer(1))};
      Row* first = log_.find(id, rows.text(2));
      if (first == nullptr) continue;
      first->is_shared |= std::exchange(first->has_entry, true);
      admissions_.include(id.time);
      ends_.include(id.time + Micros{rows.integer(3)});
      services_.insert(absl::HashOf(rows.text(4), rows.text(5)));
    }
  }

  // Sets what the log is taken to cover, and gives what must be read.
  Span choose_span() {
    const Options& options = run_.options;
    const Span logged = admissions_.within(log_.span().widened(kLookAround));
    covered_ = {options.from.value_or(logged.from), options.to.value_or(logged.to)};
    run_.report.span = covered_;
    if (admissions_.is_empty()) return covered_;
    const Span matched = admissions_.widened(kLogEdge);
    return {std::min(matched.from, covered_.from), std::max(matched.to, covered_.to)};
  }

  Task<> pair_calls(Span span, SharedIds& shared) {
    std::vector<std::int64_t> declined;
    const auto first_look = [&](const Charge& charge) {
      Row* first = log_.find(charge.net.id, charge.net.provider_id);
      if (first == nullptr) return check_unlogged(charge);
      Row* row = first->is_shared ? shared.take_equal(*first, charge) : first;
      if (row == nullptr) return declined.push_back(charge.net.sequence);
      row->is_matched = true;
      check_pair(*row, charge, true);
    };
    const auto read = [&](Database& db, Stretch piece) {
      for_each_charge(db, piece, span, first_look);
    };
    Stretch stretch = co_await stretch_of(run_, span);
    stretch.last = std::min(stretch.last, located_through_);
    co_await scan_pieces(run_, "comparing", pieces_of(stretch), read);

    const auto second_look = [&](const Charge& charge) {
      if (!std::ranges::binary_search(declined, charge.net.sequence)) return;
      const Row& first = *log_.find(charge.net.id, charge.net.provider_id);
      const SharedIds::Pairing pairing = shared.take_other(first, charge);
      if (pairing.row != nullptr) return check_pair(*pairing.row, charge, pairing.is_sure);
      if (pairing.is_repeat) return report_repeat(first, charge);
      check_unlogged(charge);
    };
    const auto read_again = [&](Database& db, Stretch piece) {
      for_each_charge(db, piece, span, second_look);
    };
    co_await scan_pieces(run_, "comparing repeated ids", pieces_around(declined), read_again);
  }

  void check_pair(const Row& row, const Charge& charge, bool is_sure) {
    if (run_.options.covers(charge.net))
      check_against_row(run_, prices_, log_, row, charge, is_sure);
  }

  void report_repeat(const Row& first, const Charge& charge) {
    if (!run_.options.covers(charge.net)) return;
    prices_.count(charge);
    Finding finding = Finding::about(charge.net, Flaw::duplicate,
                                     "The call is charged more often than the log has it.");
    finding.line = first.line;
    finding.request_id = log_.id_of(first);
    finding.bookable = true;
    run_.corrections.propose(charge, Due::nothing_for(charge.net), std::move(finding));
  }

  // A log may have been cut by when calls began or by when they ended.
  [[nodiscard]] bool lies_inside_log(const Entry& call) const {
    const Time ended = call.id.time + call.duration;
    return covered_.holds(call.id.time) && (run_.options.from || ended >= ends_.from) &&
           (run_.options.to || ended < ends_.to);
  }

  void check_unlogged(const Charge& charge) {
    const Entry& call = charge.net;
    const bool is_its_service = services_.contains(
        absl::HashOf(std::string_view{call.model}, std::string_view{call.deployment}));
    if (!charge.stands() || !run_.options.covers(call) || !is_its_service) return;
    if (!lies_inside_log(call)) {
      ++beside_log_;
      return;
    }
    prices_.count(charge);
    Finding finding =
        Finding::about(call, Flaw::unlogged, "The call is charged, and not in the log.");
    // The provider's id of a call that was cut short may never have arrived.
    finding.bookable = run_.options.complete && call.outcome == Outcome::success;
    run_.corrections.propose(charge, Due::nothing_for(call), std::move(finding));
  }

  [[nodiscard]] bool is_asked_about(const Row& row) {
    const Options& options = run_.options;
    if (row.time != kNever && !options.span().holds(row.time)) return false;
    const std::string& model = log_.model_of(row);
    return options.model.empty() || model.empty() ||
           run_.prices.named(model).provider_model ==
               run_.prices.named(options.model).provider_model;
  }

  void report_unmatched_rows(SharedIds& shared) {
    for (const Row& row : log_.rows()) {
      if (row.is_matched || row.input + std::int64_t{row.output} == 0 || !is_asked_about(row))
        continue;
      Finding finding{.flaw = Flaw::duplicate,
                      .message = "The log has this call more often than it is charged.",
                      .line = row.line,
                      .request_id = log_.id_of(row),
                      .model = log_.model_of(row),
                      .time = row.time};
      if (!shared.repeats_another(row)) {
        finding.flaw = Flaw::missing;
        finding.message = "The call is in the log, and was not charged.";
        finding.expected = {row.input, row.output, likely_cost(row)};
      }
      run_.report.add(finding);
    }
  }

  Nanodollars likely_cost(const Row& row) {
    const std::string& model = log_.model_of(row);
    const Tariff* tariff = model.empty() ? nullptr : run_.prices.named(model).tariff.get();
    if (tariff == nullptr) return std::max<Nanodollars>(row.cost, 0);
    const Price& price =
        tariff->price(row.input, {.time = std::min(row.time, run_.report.started_at)});
    return price.cost({.input = row.input, .cached = row.cached, .output = row.output});
  }

  void finish() {
    prices_.finish();
    Report& report = run_.report;
    report.rows = std::ssize(log_.rows());
    if (report.rows == 0) report.notes.emplace_back("The file has no rows.");
    if (beside_log_ == 0) return;
    report.notes.push_back(
        fmt::format("Calls charged just before or after those in the log: {}. If it should have "
                    "them, give from and to.",
                    beside_log_));
  }

  Run& run_;
  RequestLog& log_;
  PriceCheck prices_{run_};
  std::int64_t located_through_ = 0;  // Later entries are left to a later run.
  // Of the calls that the log names. A service is the hash of a model and a deployment.
  Span admissions_ = kNoSpan;
  Span ends_ = kNoSpan;
  absl::flat_hash_set<std::size_t> services_;
  Span covered_;
  std::int64_t beside_log_ = 0;
};

}  // namespace

Task<> check_log(Run& run, RequestLog& log) {
  LogCheck check{run, log};
  co_await check.check();
}

}  // namespace weir::reconcile
