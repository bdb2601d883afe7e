#include "reconcile/usage_export.h"

#include "reconcile/prices.h"

namespace weir::reconcile {
namespace {

constexpr std::size_t kExportUsesMax = 1'000'000;
constexpr std::int64_t kPeriodTokensMax = 1'000'000'000'000'000;

// Both layouts start with the time.
enum OpenAiColumn : std::uint8_t {
  kStart,
  kEnd,
  kRequests,
  kInputInAll,
  kOutputInAll,
  kDatedModel,
  kInputCached,
  kInputWritten,
  kBatch,
};

enum AnthropicColumn : std::uint8_t {
  kDate,
  kModelVersion,
  kUncached,
  kUsageOutput,
  kWritten5m,
  kWritten1h,
  kCacheRead,
  kUsageType,
};

std::int64_t total_in(tables::Row& cells, std::size_t column) {
  return cells.count(column, kPeriodTokensMax).value_or(0);
}

}  // namespace

tables::Layout UsageExport::openai_layout() {
  return {.columns = {{{"start_time", "start_time_iso"}, true},
                      {{"end_time", "end_time_iso"}, true},
                      {{"num_model_requests"}, true},
                      {{"input_tokens"}, true},
                      {{"output_tokens"}, true},
                      {{"model"}},
                      {{"input_cached_tokens"}},
                      {{"input_cache_write_tokens"}},
                      {{"batch"}}},
          .has_short_rows = true};
}

tables::Layout UsageExport::anthropic_layout() {
  return {{{{"usage_date_utc"}, true},
           {{"model_version"}, true},
           {{"usage_input_tokens_no_cache"}, true},
           {{"usage_output_tokens"}, true},
           {{"usage_input_tokens_cache_write_5m"}},
           {{"usage_input_tokens_cache_write_1h"}},
           {{"usage_input_tokens_cache_read"}},
           {{"usage_type"}}}};
}

void UsageExport::add_openai(tables::Row& cells) {
  provider = "openai";
  counts_requests = true;
  ++rows;
  const Time start = cells.time(kStart).value_or(kEpoch);
  const Time end = cells.time(kEnd).value_or(kEpoch);
  if (end <= start) cells.fail(kEnd, "is not after start_time");
  if (periods.try_emplace(start, end).first->second != end) {
    cells.fail(kEnd, "differs from that of an earlier row with the same start_time");
  }
  period_lines_.try_emplace(start.time_since_epoch().count(), cells.line());
  if (!cells.has(kRequests) && !cells.has(kInputInAll) && !cells.has(kOutputInAll)) return;

  const Use use{.requests = total_in(cells, kRequests),
                .usage = {.input = total_in(cells, kInputInAll),
                          .cached = total_in(cells, kInputCached),
                          .cache_write = total_in(cells, kInputWritten),
                          .output = total_in(cells, kOutputInAll)}};
  counts_cached |= cells.has(kInputCached);
  counts_cache_writes |= cells.has(kInputWritten);
  const std::string batch = tables::plain_name(cells.text(kBatch));
  if (batch == "true" || batch == "1") {
    ++batch_rows;
  } else {
    add(cells, start, cells.text(kDatedModel), use);
  }
}

void UsageExport::add_anthropic(tables::Row& cells) {
  provider = "anthropic";
  ++rows;
  const Time start = cells.time(kDate).value_or(kEpoch);
  periods.try_emplace(start, start);
  period_lines_.try_emplace(start.time_since_epoch().count(), cells.line());
  Use use{.usage = {.cached = total_in(cells, kCacheRead),
                    .cache_write = total_in(cells, kWritten5m),
                    .output = total_in(cells, kUsageOutput),
                    .cache_write_hour = total_in(cells, kWritten1h)}};
  use.usage.cache_write += use.usage.cache_write_hour;
  use.usage.input = total_in(cells, kUncached) + use.usage.cached + use.usage.cache_write;
  counts_cached |= cells.has(kCacheRead);
  counts_cache_writes |= cells.has(kWritten5m);
  if (tables::plain_name(cells.text(kUsageType)) == "batch") {
    ++batch_rows;
  } else {
    add(cells, start, cells.text(kModelVersion), use);
  }
}

void UsageExport::add(tables::Row& cells, Time start, std::string_view model, Use use) {
  const auto [name, is_new] = undated_names_.try_emplace(std::string{model});
  if (is_new) name->second = undated_name(model);
  Use& sum = uses.try_emplace({start, name->second}, Use{.line = cells.line()}).first->second;
  sum.requests += use.requests;
  sum.usage += use.usage;
  if (uses.size() > kExportUsesMax) cells.fail(kStart, "is past the limit of a million totals");
  if (std::max({sum.requests, sum.usage.input, sum.usage.output}) > kAmountMax) {
    cells.fail(kStart, "has more tokens than can be summed");
  }
}

Result<> UsageExport::finish() {
  if (provider == "anthropic") {
    // It gives only starts, so a period is the longest unit that they all fall on.
    Micros length = std::chrono::days{1};
    for (const Micros shorter : {Micros{std::chrono::hours{1}}, Micros{std::chrono::minutes{1}}}) {
      const auto is_off = [&](const auto& period) {
        return period.first.time_since_epoch() % length != Micros{0};
      };
      if (std::ranges::any_of(periods, is_off)) length = shorter;
    }
    for (auto& [start, end] : periods) end = start + length;
  }
  Time previous_end = kEpoch;
  for (const auto& [start, end] : periods) {
    if (start < previous_end) {
      return tables::line_error(period_lines_[start.time_since_epoch().count()],
                                "the row's period overlaps another's");
    }
    previous_end = end;
  }
  return {};
}

}  // namespace weir::reconcile
