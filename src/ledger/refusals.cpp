#include "ledger/refusals.h"

#include <algorithm>

namespace weir {
namespace {

// Callers choose model names, so a key gets only this many in the table for each such span.
constexpr std::size_t kNamesPerKeyMax = 32;
constexpr Micros kNamesKeptFor = std::chrono::minutes{5};
constexpr Micros kRefusalsKeptFor = std::chrono::days{100};
constexpr std::int64_t kRefusalDeletesPerCommit = 500;

Time minute_of(Time time) { return std::chrono::floor<std::chrono::minutes>(time); }

RefusalCount read_count(const Rows& row) {
  return {row.integer(0),           row.time(1),    std::string{row.text(2)},
          std::string{row.text(3)}, row.integer(4), row.integer(5)};
}

}  // namespace

void for_each_refusal_in(Database& db, Time from, Time to,
                         absl::FunctionRef<void(const RefusalCount&)> visit) {
  Rows rows = db.query(
      "SELECT key_id, minute / 3600000000 * 3600000000 AS hour_start, model, cause, sum(count), "
      "customer_id FROM refusals WHERE minute >= ? AND minute < ? "
      "GROUP BY key_id, hour_start, model, cause, customer_id",
      minute_of(from), to);
  while (rows.next()) visit(read_count(rows));
}

void Refusals::count(OwnerId key, Time time, std::string_view model, std::string_view cause,
                     OwnerId customer) {
  const std::scoped_lock lock{mutex_};
  if (!may_name(key, time, model)) model = {};
  ++unstored_[{key, minute_of(time).time_since_epoch().count(), std::string{model},
               std::string{cause}, customer}];
}

bool Refusals::may_name(OwnerId key, Time time, std::string_view model) {
  if (std::chrono::abs(time - names_since_) >= kNamesKeptFor) {
    names_.clear();
    names_since_ = time;
  }
  std::vector<std::string>& names = names_[key];
  if (std::ranges::find(names, model) != names.end()) return true;
  if (names.size() == kNamesPerKeyMax) return false;
  names.emplace_back(model);
  return true;
}

Task<Result<>> Refusals::flush() {
  Counts counts;
  const auto store_counts = [&](Transaction& transaction) {
    {
      const std::scoped_lock lock{mutex_};
      counts.swap(unstored_);
    }
    for (const auto& [subject, count] : counts) {
      const auto& [key, minute, model, cause, customer] = subject;
      transaction.db.queue(
          "INSERT INTO refusals VALUES (?,?,?,?,?,?) "
          "ON CONFLICT (key_id, minute, model, cause, customer_id) "
          "DO UPDATE SET count = refusals.count + excluded.count",
          key, minute, model, cause, count, customer);
    }
  };
  const Result<> stored = co_await store_.append(store_counts);
  if (stored) co_return stored;
  // An outage is when callers are refused through no fault of theirs.
  const std::scoped_lock lock{mutex_};
  for (const auto& [subject, count] : counts) unstored_[subject] += count;
  co_return stored;
}

Task<Result<>> Refusals::forget_old(Time now, std::optional<Micros> retention) {
  const Time cutoff = now - std::min(kRefusalsKeptFor, retention.value_or(kRefusalsKeptFor));
  return store_.write_in_steps([this, cutoff](Transaction& transaction) {
    return store_.leads() && transaction.db.execute(
                                 "DELETE FROM refusals WHERE (key_id, minute) IN "
                                 "(SELECT key_id, minute FROM refusals WHERE minute < ? LIMIT ?)",
                                 cutoff, kRefusalDeletesPerCommit) > 0;
  });
}

Task<Result<std::vector<RefusalCount>>> Refusals::list(std::optional<OwnerId> key, Time from,
                                                       Time to, std::int64_t limit) {
  if (const Result<> flushed = co_await flush(); !flushed) co_return flushed.error();
  const auto read = [&](Database& db) -> Result<std::vector<RefusalCount>> {
    Rows rows = db.query(
        "SELECT key_id, minute, model, cause, sum(count), -1 FROM refusals "
        "WHERE key_id BETWEEN ? AND ? AND minute >= ? AND minute < ? "
        "GROUP BY key_id, minute, model, cause ORDER BY minute DESC LIMIT ?",
        key.value_or(kNobody), key.value_or(kAmountMax), minute_of(from), to, limit);
    std::vector<RefusalCount> counts;
    while (rows.next()) counts.push_back(read_count(rows));
    return counts;
  };
  co_return co_await store_.read(read);
}

Task<Result<std::int64_t>> Refusals::total(OwnerId key, Time from, std::string cause) {
  if (const Result<> flushed = co_await flush(); !flushed) co_return flushed.error();
  const auto read = [&](Database& db) -> Result<std::int64_t> {
    Rows row =
        db.query("SELECT sum(count) FROM refusals WHERE key_id = ? AND minute >= ? AND cause = ?",
                 key, minute_of(from), cause);
    row.next();
    return row.integer(0);
  };
  co_return co_await store_.read(read);
}

}  // namespace weir
