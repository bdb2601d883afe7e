#include "reconcile/report.h"

#include <fmt/core.h>

#include <numeric>

#include "accounts/accounts.h"
#include "core/spare_time.h"
#include "core/text.h"

namespace weir::reconcile {
namespace {

bool is_about_sums(Flaw flaw) { return flaw >= Flaw::rollup; }

json::object tally_json(const Tally& tally) {
  return {{"count", tally.count}, {"tokens", tally.tokens}, {"usd", to_dollars(tally.cost)}};
}

json::object amount_json(const Amount& amount) {
  return {{"input_tokens", amount.input},
          {"output_tokens", amount.output},
          {"usd", to_dollars(amount.cost)}};
}

json::object finding_json(const Finding& finding) {
  const auto amount = [&](const Amount& each) {
    return finding.flaw == Flaw::counter ? json::value() : json::value(amount_json(each));
  };
  return {{"kind", name_of(finding.flaw)},
          {"message", valid_utf8(finding.message)},
          {"line", finding.line > 0 ? json::value(finding.line) : json::value()},
          {"request_id", text_or_null(valid_utf8(finding.request_id))},
          {"entry_id", text_or_null(finding.entry_id ? finding.entry_id->text() : "")},
          {"api_key", nullptr},
          {"model", text_or_null(valid_utf8(finding.model))},
          {"time", time_or_null(finding.time)},
          {"charged", amount(finding.charged)},
          {"expected", amount(finding.expected)},
          {"bookable", finding.bookable}};
}

}  // namespace

std::string_view name_of(Source source) {
  constexpr std::array<std::string_view, 5> kNames{"ledger", "request_log", "openai_export",
                                                   "anthropic_export", "reprice"};
  return kNames.at(static_cast<std::size_t>(source));
}

std::string_view name_of(Flaw flaw) { return kFlawNames.at(static_cast<std::size_t>(flaw)); }

void Tally::add(std::int64_t more_tokens, Nanodollars more_cost) {
  ++count;
  tokens += more_tokens;
  cost = std::clamp(cost + more_cost, -kAmountMax, kAmountMax);
}

Finding Finding::about(const Entry& call, Flaw flaw, std::string message) {
  return {.flaw = flaw,
          .message = std::move(message),
          .request_id = call.provider_id,
          .entry_id = call.id,
          .key = call.owners.key,
          .model = call.model,
          .time = call.id.time,
          .charged = Amount::of(call)};
}

Report::Report(const Accounts& accounts, Options options, Source source, Time now)
    : id{fmt::format("rec_{:016x}", random_number())},
      options{std::move(options)},
      source{source},
      started_at{now},
      accounts_{accounts} {}

void Report::add(const Finding& finding) {
  const Amount excess = finding.charged - finding.expected;
  if (!is_about_sums(finding.flaw) && excess != Amount{}) {
    const std::int64_t sign = (finding.expected - finding.charged).is_positive() ? -1 : 1;
    (sign > 0 ? overcharged : undercharged)
        .add(std::max<std::int64_t>(0, sign * excess.tokens()), sign * excess.cost);
  }
  const std::hash<std::string_view> hash;
  signature_ += (hash(finding.message) | 1U) * (hash(finding.request_id) | 1U) +
                finding.time.time_since_epoch().count();
  if (++counts_.at(static_cast<std::size_t>(finding.flaw)) <= options.limit) {
    findings_.push_back(finding_json(finding));
    keys_of_findings_.push_back(finding.key);
  }
}

bool Report::has_wrong_sums() const {
  return counts_[static_cast<std::size_t>(Flaw::rollup)] > 0 ||
         counts_[static_cast<std::size_t>(Flaw::counter)] > 0;
}

std::int64_t Report::count() const { return std::reduce(counts_.begin(), counts_.end()); }

const json::array& Report::findings() {
  SpareTime::at_usual_priority([this] {
    for (std::size_t index = 0; index < findings_.size(); ++index) {
      const OwnerId key = keys_of_findings_[index];
      if (key != kNobody) findings_[index].at("api_key") = text_or_null(accounts_.name_of(key));
    }
  });
  return findings_;
}

json::object Report::summary() const {
  std::string_view state = "running";
  if (finished_at != kNever) state = error.empty() ? "done" : "failed";
  json::object counts;
  for (std::size_t i = 0; i < counts_.size(); ++i) counts[kFlawNames.at(i)] = counts_.at(i);
  return {
      {"id", id},
      {"source", name_of(source)},
      {"trigger", options.scheduled ? "schedule" : "request"},
      {"state", state},
      {"progress",
       json::object{{"stage", progress.stage}, {"done", progress.done}, {"total", progress.total}}},
      {"error", text_or_null(error)},
      {"started_at", format_time(started_at)},
      {"finished_at", time_or_null(finished_at)},
      {"from", time_or_null(span.is_empty() ? kNever : span.from)},
      {"to", time_or_null(span.is_empty() ? kNever : span.to)},
      {"apply", options.apply},
      {"undercharges", options.undercharges},
      {"checked", json::object{{"rows", rows},
                               {"entries", entries.count},
                               {"tokens", entries.tokens},
                               {"usd", to_dollars(entries.cost)},
                               {"rollups", rollups},
                               {"counters", counters}}},
      {"clean", state == "done" ? json::value(count() == 0) : json::value()},
      {"counts", std::move(counts)},
      {"overcharged", tally_json(overcharged)},
      {"undercharged", tally_json(undercharged)},
      {"booked", tally_json(booked)},
      {"alerted", alerted},
      {"notes", json::array(notes.begin(), notes.end())},
      {"findings_omitted", count() - std::ssize(findings_)}};
}

}  // namespace weir::reconcile
