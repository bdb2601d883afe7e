#include "reconcile/row_check.h"

#include <fmt/core.h>

namespace weir::reconcile {
namespace {

// What the log does not break down stays as it was charged, as far as the totals allow.
TokenUsage logged_usage(const RequestLog::Row& row, const Entry& call) {
  TokenUsage usage = call.usage;
  usage.input = row.input;
  // A caller who left pays for the output that it was sent, however much more was made.
  const bool has_left = call.outcome == Outcome::caller_left;
  usage.output = has_left ? std::min<std::int64_t>(row.output, usage.output) : row.output;
  const auto set_part = [](std::int64_t& part, std::int32_t logged, std::int64_t total) {
    part = std::min(logged == RequestLog::kUnsaid ? part : logged, total);
  };
  set_part(usage.cached, row.cached, usage.input);
  set_part(usage.cache_write, row.cache_write, usage.input - usage.cached);
  set_part(usage.reasoning, row.reasoning, usage.output);
  set_part(usage.cache_write_hour, RequestLog::kUnsaid, usage.cache_write);
  set_part(usage.audio_input, RequestLog::kUnsaid, usage.input);
  set_part(usage.audio_output, RequestLog::kUnsaid, usage.output);
  return usage;
}

std::string miscount_message(const TokenUsage& charged, const TokenUsage& logged) {
  if (charged.input != logged.input || charged.output != logged.output) {
    return fmt::format("Charged for {} input and {} output tokens; the log has {} and {}.",
                       charged.input, charged.output, logged.input, logged.output);
  }
  return fmt::format(
      "Charged for {} cached, {} cache-write and {} reasoning tokens; the log has {}, {} and {}.",
      charged.cached, charged.cache_write, charged.reasoning, logged.cached, logged.cache_write,
      logged.reasoning);
}

const Price* price_for(Prices& prices, const Entry& call, const Served* other_model,
                       std::int64_t input) {
  if (other_model == nullptr) return prices.for_input(call, input);
  const Tariff& tariff = *other_model->tariff;
  return &tariff.price(input, terms_of(call, tariff).value_or(PriceTerms{.time = call.id.time}));
}

}  // namespace

void check_against_row(Run& run, PriceCheck& prices, const RequestLog& log,
                       const RequestLog::Row& row, const Charge& charge, bool is_sure) {
  const Entry& call = charge.net;
  const auto propose = [&](Flaw flaw, std::string message, Due due, bool bookable) {
    Finding finding = Finding::about(call, flaw, std::move(message));
    finding.line = row.line;
    finding.request_id = log.id_of(row);
    finding.bookable = bookable;
    run.corrections.propose(charge, std::move(due), std::move(finding));
  };
  if (charge.is_waived()) {
    prices.check(charge);
    return;
  }

  const TokenUsage usage = logged_usage(row, call);
  const Served* other_model = run.prices.other_model(call, log.model_of(row));
  if (usage != call.usage || other_model != nullptr) {
    const Price* price = price_for(run.prices, call, other_model, usage.input);
    Due due = price == nullptr ? Due{usage, call.price, call.cost} : Due::at(*price, usage);
    if (usage != call.usage || due.cost != call.cost) {
      prices.count(charge);
      propose(usage != call.usage ? Flaw::miscounted : Flaw::mispriced,
              usage != call.usage ? miscount_message(call.usage, usage)
                                  : fmt::format("Charged as {}; the log says that {} served it.",
                                                call.model, log.model_of(row)),
              std::move(due), is_sure && price != nullptr);
      return;
    }
  }
  if (!prices.check(charge)) return;
  run.corrections.acquit(charge);

  // Not bookable, since a log's cost may be what the operator pays rather than what it charges.
  if (row.cost != RequestLog::kUnsaid && row.output == usage.output &&
      std::abs(row.cost - call.cost) > log.cost_rounding() / 2 + 1) {
    propose(Flaw::mispriced,
            fmt::format("Charged ${}; the log has ${}.", format_dollars(call.cost),
                        format_dollars(row.cost)),
            {usage, call.price, row.cost}, false);
  }
}

}  // namespace weir::reconcile
