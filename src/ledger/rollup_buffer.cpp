#include "ledger/rollup_buffer.h"

#include <fmt/core.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <bit>

#include "limits/calendar.h"

namespace weir {
namespace {

// A power of two, as each statement's count is, so that there are few to prepare.
constexpr std::size_t kRowsPerStatement = 128;

std::string add_money_sql(std::string_view column) {
  return fmt::format("{0} = CASE WHEN {1} > {2} THEN {2} WHEN {1} < -{2} THEN -{2} ELSE {1} END, ",
                     column, fmt::format("old.{0} + excluded.{0}", column), kMoneySumMax);
}

std::string add_rollups_sql(std::size_t rows) {
  std::string sql = "INSERT INTO rollups AS old VALUES ";
  for (std::size_t row = 0; row < rows; ++row) sql += "(?,?,?,?,?,?,?,?,?,?,?,?,?,?),";
  sql.back() = ' ';
  return sql +
         "ON CONFLICT (owner, bucket, model) DO UPDATE SET "
         "requests = old.requests + excluded.requests, input = old.input + excluded.input, "
         "cached = old.cached + excluded.cached, output = old.output + excluded.output, "
         "reasoning = old.reasoning + excluded.reasoning, " +
         add_money_sql("cost") + add_money_sql("paid") +
         "discount = old.discount + excluded.discount, "
         "last_sequence = excluded.last_sequence, "
         "last_admission = CASE WHEN old.last_admission > excluded.last_admission "
         "THEN old.last_admission ELSE excluded.last_admission END";
}

Time start_of_bucket(std::int32_t number) { return kEpoch + number * kBucketWidth; }

std::int32_t bucket_number(Time time) {
  return static_cast<std::int32_t>(time.time_since_epoch() / kBucketWidth);
}

}  // namespace

OwnerId deployment_owner(std::string_view id) {
  if (id.empty()) return kNobody;
  return static_cast<OwnerId>(XXH3_64bits(id.data(), id.size()) >> 2U | std::uint64_t{1} << 62U);
}

void for_each_share(const Entry& entry, absl::FunctionRef<void(OwnerId, const Totals&)> visit) {
  const auto add_use = [&](OwnerId id, OwnerId owner) {
    if (id == kNobody) return;
    Totals totals = entry.totals();
    totals.discount = entry.discount_for(owner);
    visit(id, totals);
  };
  const Owners& owners = entry.owners;
  for (const OwnerId owner : {kGateway, owners.team, owners.user, owners.key, owners.customer,
                              deployment_owner(entry.deployment)}) {
    // What the provider billed stands, whatever a customer is given back.
    if (owner != kGateway || !is_one_owners(entry.outcome)) add_use(owner, owner);
  }
  for (const auto& [owner, id] : entry.tallies) add_use(id, owner);
  for (const auto& [grant, amount] : entry.grants) visit(grant, {.paid = amount});
}

Rollup read_rollup(const Rows& row) {
  int column = 3;
  const auto number = [&] { return row.integer(column++); };
  return {
      .bucket = row.time(1),
      .model = std::string{row.text(2)},
      .totals = {number(), number(), number(), number(), number(), number(), number(), number()},
      .last_admission = Time{Micros{number()}},
      .first_sequence = number(),
      .last_sequence = number()};
}

void read_rollups(Database& db, OwnerId owner, Time from, Time to, std::vector<Rollup>& out) {
  Rows rows = db.query("SELECT * FROM rollups WHERE owner = ? AND bucket >= ? AND bucket < ?",
                       owner, from, to);
  while (rows.next()) out.push_back(read_rollup(rows));
}

void RollupBuffer::add(const Entry& entry, OwnerId first_owner) {
  const auto [model, is_new] = model_numbers_.try_emplace(entry.model, models_.size());
  if (is_new) models_.push_back(entry.model);
  const std::int32_t bucket = bucket_number(entry.id.time);
  for_each_share(entry, [&, model = model->second](OwnerId owner, const Totals& totals) {
    if (owner >= first_owner) add_to({owner, bucket, model}, entry, totals);
  });
}

void RollupBuffer::add_to(Key key, const Entry& entry, const Totals& totals) {
  const auto [place, is_new] = places_.try_emplace(key, sums_.size());
  if (is_new) sums_.push_back({.first_sequence = entry.sequence});
  Sums& sums = sums_[place->second];
  sums.totals += totals;
  sums.last_admission = std::max(sums.last_admission, entry.id.time);
  sums.last_sequence = entry.sequence;
}

void RollupBuffer::collect(OwnerId owner, Time from, Time to, std::vector<Rollup>& out) const {
  for (auto place = places_.lower_bound({owner, bucket_number(from), 0});
       place != places_.end() && place->first.owner == owner; ++place) {
    const Time bucket = start_of_bucket(place->first.bucket);
    if (bucket >= to) break;
    if (bucket < from) continue;
    const Sums& sums = sums_[place->second];
    out.push_back({bucket, models_[place->first.model], sums.totals, sums.last_admission,
                   sums.first_sequence, sums.last_sequence});
  }
}

void RollupBuffer::bind_row(Rows& statement, const Key& key, const Sums& sums) const {
  const Totals& totals = sums.totals;
  statement.bind(key.owner);
  statement.bind(start_of_bucket(key.bucket));
  statement.borrow(models_[key.model]);
  for (const std::int64_t number :
       {totals.requests, totals.input, totals.cached, totals.output, totals.reasoning, totals.cost,
        totals.paid, totals.discount, sums.last_admission.time_since_epoch().count(),
        sums.first_sequence, sums.last_sequence}) {
    statement.bind(number);
  }
}

std::optional<OwnerId> RollupBuffer::write_some(Database& db, std::size_t rows) {
  auto end = places_.begin();
  std::size_t left = 0;
  for (OwnerId last_owner = kNobody;
       end != places_.end() && (left < rows || end->first.owner == last_owner); ++end, ++left) {
    last_owner = end->first.owner;
  }
  for (auto place = places_.begin(); left > 0;) {
    const std::size_t count = std::bit_floor(std::min(left, kRowsPerStatement));
    Rows statement = db.query(add_rollups_sql(count));
    for (std::size_t row = 0; row < count; ++row, ++place, --left) {
      bind_row(statement, place->first, sums_[place->second]);
    }
    statement.next();
  }
  places_.erase(places_.begin(), end);
  if (!places_.empty()) return places_.begin()->first.owner;
  *this = {};
  return std::nullopt;
}

}  // namespace weir
