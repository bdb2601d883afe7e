#include "reconcile/shared_ids.h"

#include <ranges>

namespace weir::reconcile {
namespace {

// Further apart than this, two entries with one id are taken for two calls.
constexpr Micros kRepeatWithin = std::chrono::hours{1};

auto counts_of(const RequestLog::Row& row) {
  return std::tuple<std::uint32_t, std::int64_t, std::int64_t>{row.first, row.input, row.output};
}

auto counts_of(const RequestLog::Row& first, const Entry& call) {
  return std::tuple{first.first, call.usage.input, call.usage.output};
}

}  // namespace

SharedIds::SharedIds(RequestLog& log) {
  for (Row& row : log.rows()) {
    if (log.rows()[row.first].is_shared) namesakes_[row.first].rows.push_back(&row);
  }
  for (auto& [first, namesakes] : namesakes_) {
    namesakes.rows_left = std::ssize(namesakes.rows);
    for (Row* row : std::views::reverse(namesakes.rows)) {
      std::vector<Row*>& twins = twins_[counts_of(*row)].rows;
      if (twins.empty()) ++namesakes.row_kinds;
      twins.push_back(row);
    }
  }
}

SharedIds::Row* SharedIds::take(Row& row, const Charge& charge) {
  --namesakes_[row.first].rows_left;
  row.is_matched = true;
  twins_[counts_of(row)].is_accounted_for = true;
  Twins& twins = twins_[counts_of(row, charge.net)];
  twins.paired_at = charge.net.id.time;
  twins.paired_model = absl::HashOf(charge.net.model);
  return &row;
}

SharedIds::Row* SharedIds::take_equal(const Row& first, const Charge& charge) {
  if (!charge.stands()) return nullptr;
  Namesakes& namesakes = namesakes_[first.first];
  Twins& twins = twins_[counts_of(first, charge.net)];
  if (twins.rows.empty()) {
    ++namesakes.entries_left;
    if (!std::exchange(twins.has_declined_entry, true) && twins.paired_at == kNever) {
      ++namesakes.entry_kinds;
    }
    return nullptr;
  }
  Row& row = *twins.rows.back();
  twins.rows.pop_back();
  if (twins.rows.empty()) --namesakes.row_kinds;
  return take(row, charge);
}

SharedIds::Pairing SharedIds::take_other(const Row& first, const Charge& charge) {
  const Entry& call = charge.net;
  Namesakes& namesakes = namesakes_[first.first];
  if (charge.stands()) {
    const bool is_surplus = namesakes.entries_left-- > namesakes.rows_left;
    const Twins& twins = twins_[counts_of(first, call)];
    if (is_surplus && std::chrono::abs(twins.paired_at - call.id.time) <= kRepeatWithin &&
        twins.paired_model == absl::HashOf(call.model)) {
      return {.is_repeat = true};
    }
    if (namesakes.rows_left == 0) return {};
  } else if (namesakes.rows_left <= namesakes.entries_left) {
    return {};
  }
  while (namesakes.rows[namesakes.next]->is_matched) ++namesakes.next;
  return {.row = take(*namesakes.rows[namesakes.next], charge),
          .is_sure = namesakes.row_kinds <= 1 && namesakes.entry_kinds <= 1};
}

bool SharedIds::repeats_another(const Row& row) {
  const auto found = twins_.find(counts_of(row));
  return found != twins_.end() && std::exchange(found->second.is_accounted_for, true);
}

}  // namespace weir::reconcile
