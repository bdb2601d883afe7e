#include "reconcile/request_log.h"

#include <fmt/core.h>

#include <cmath>
#include <limits>

#include "core/text.h"

namespace weir::reconcile {
namespace {

constexpr std::size_t kLogRowsMax = 10'000'000;
constexpr std::size_t kIdBlockBytes = std::size_t{1} << 20U;
constexpr std::int64_t kCallTokensMax = 700'000'000;  // Three of them fit 31 bits.
constexpr double kCallDollarsMax = 1e6;

enum LogColumn : std::uint8_t {
  kLogId,
  kLogInput,
  kLogOutput,
  kLogModel,
  kLogTime,
  kLogCached,
  kLogCacheWrite,
  kLogReasoning,
  kLogCacheReadApart,
  kLogCacheWriteApart,
  kLogCost,
};

std::int32_t tokens_in(tables::Row& cells, LogColumn column) {
  return static_cast<std::int32_t>(
      cells.count(column, kCallTokensMax).value_or(RequestLog::kUnsaid));
}

void read_tokens(tables::Row& cells, RequestLog::Row& row) {
  row.input = tokens_in(cells, kLogInput);
  row.output = tokens_in(cells, kLogOutput);
  row.cached = tokens_in(cells, kLogCached);
  row.cache_write = tokens_in(cells, kLogCacheWrite);
  row.reasoning = tokens_in(cells, kLogReasoning);
  // Under Anthropic's names, these are not a part of input_tokens.
  if (cells.has(kLogCacheReadApart)) row.input += row.cached = tokens_in(cells, kLogCacheReadApart);
  if (cells.has(kLogCacheWriteApart)) {
    row.input += row.cache_write = tokens_in(cells, kLogCacheWriteApart);
  }
  if (row.cached > row.input)
    cells.fail(kLogCached, "is more than input_tokens, which includes it");
}

}  // namespace

tables::Layout RequestLog::layout() {
  return {{{{"request_id", "x_request_id", "response_id", "id"}, true},
           {{"input_tokens", "prompt_tokens"}, true},
           {{"output_tokens", "completion_tokens"}, true},
           {{"model", "model_name"}},
           {{"time", "timestamp", "start_time", "created_at", "created"}},
           {{"cached_tokens"}},
           {{"cache_write_tokens"}},
           {{"reasoning_tokens"}},
           {{"cache_read_input_tokens"}},
           {{"cache_creation_input_tokens"}},
           {{"cost", "cost_usd", "spend"}}}};
}

void RequestLog::add(tables::Row& cells) {
  const std::string_view id = cells.text(kLogId);
  if (id.size() > kNameBytesMax) cells.fail(kLogId, "is longer than 256 bytes");
  if (rows_.size() == kLogRowsMax) cells.fail(kLogId, "is past the limit of 10 million rows");
  Row row{.model = number_of_model(cells), .line = static_cast<std::uint32_t>(cells.line())};
  read_tokens(cells, row);
  row.time = cells.time(kLogTime).value_or(kNever);
  row.cost = read_cost(cells);
  if (!cells.verdict()) return;

  if (const std::optional<RequestId> own = RequestId::parse(id)) {
    has_gateway_ids_ = true;
    if (row.time == kNever) row.time = std::min(own->time, kNever);
  }
  all_have_times_ &= row.time != kNever;
  span_.include(row.time);
  keep_id(row, id);
  rows_.push_back(row);
  const auto [first, is_new] = firsts_.insert(static_cast<std::uint32_t>(rows_.size() - 1));
  rows_.back().first = *first;
  rows_[*first].is_shared = !is_new;
}

void RequestLog::keep_id(Row& row, std::string_view id) {
  if (id_blocks_.empty() || id_blocks_.back().size() + id.size() > kIdBlockBytes) {
    id_blocks_.emplace_back().reserve(kIdBlockBytes);
  }
  row.id_start = (id_blocks_.size() - 1) * kIdBlockBytes + id_blocks_.back().size();
  row.id_size = id.size();
  id_blocks_.back() += id;
}

std::string_view RequestLog::id_of(const Row& row) const {
  return std::string_view{id_blocks_[row.id_start / kIdBlockBytes]}.substr(
      row.id_start % kIdBlockBytes, row.id_size);
}

std::uint16_t RequestLog::number_of_model(tables::Row& cells) {
  const std::string_view model = cells.text(kLogModel);
  if (model.size() > kNameBytesMax) cells.fail(kLogModel, "is longer than 256 bytes");
  const auto [place, is_new] =
      model_numbers_.try_emplace(absl::string_view{model.data(), model.size()}, models_.size());
  if (is_new) models_.emplace_back(model);
  if (models_.size() > std::numeric_limits<std::uint16_t>::max()) {
    cells.fail(kLogModel, "is past the limit of 65,535 models");
  }
  return place->second;
}

Nanodollars RequestLog::read_cost(tables::Row& cells) {
  const std::optional<double> dollars = cells.number(kLogCost);
  if (dollars > kCallDollarsMax) cells.fail(kLogCost, "is more than a million dollars");
  if (!dollars || !cells.verdict()) return kUnsaid;
  const Nanodollars cost = std::llround(*dollars * kDollar);
  while (cost % cost_rounding_ != 0) cost_rounding_ /= 10;
  return cost;
}

RequestLog::Row* RequestLog::find(const RequestId& id, std::string_view provider_id) {
  auto found = has_gateway_ids_ ? firsts_.find(std::string_view{id.text()}) : firsts_.end();
  if (found == firsts_.end()) found = firsts_.find(provider_id);
  return found == firsts_.end() ? nullptr : &rows_[*found];
}

}  // namespace weir::reconcile
