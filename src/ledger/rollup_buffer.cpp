#include "ledger/rollup_buffer.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "limits/calendar.h"

namespace weir {
namespace {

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
    if (owner != kGateway || entry.outcome != Outcome::compensation) add_use(owner, owner);
  }
  for (const auto& [owner, id] : entry.tallies) add_use(id, owner);
  for (const auto& [grant, amount] : entry.grants) visit(grant, {.paid = amount});
}

void read_rollups(Database& db, OwnerId owner, Time from, Time to, std::vector<Rollup>& out) {
  Rows rows = db.query("SELECT * FROM rollups WHERE owner = ? AND bucket >= ? AND bucket < ?",
                       owner, from, to);
  while (rows.next()) {
    int column = 3;
    const auto number = [&] { return rows.integer(column++); };
    out.push_back(
        {.bucket = rows.time(1),
         .model = std::string{rows.text(2)},
         .totals = {number(), number(), number(), number(), number(), number(), number(), number()},
         .last_admission = Time{Micros{number()}},
         .first_sequence = number(),
         .last_sequence = number()});
  }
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

std::optional<OwnerId> RollupBuffer::write_some(Database& db, std::size_t rows) {
  auto place = places_.begin();
  OwnerId last_owner = kNobody;
  for (std::size_t written = 0;
       place != places_.end() && (written < rows || place->first.owner == last_owner);
       ++place, ++written) {
    const auto& [owner, bucket, model] = place->first;
    const auto& [totals, last_admission, first_sequence, last_sequence] = sums_[place->second];
    db.execute(
        "INSERT INTO rollups VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?,?) ON CONFLICT DO UPDATE SET "
        "requests = requests + excluded.requests, input = input + excluded.input, "
        "cached = cached + excluded.cached, output = output + excluded.output, "
        "reasoning = reasoning + excluded.reasoning, cost = cost + excluded.cost, "
        "paid = paid + excluded.paid, discount = discount + excluded.discount, "
        "last_sequence = excluded.last_sequence, "
        "last_admission = max(last_admission, excluded.last_admission)",
        owner, start_of_bucket(bucket), models_[model], totals.requests, totals.input,
        totals.cached, totals.output, totals.reasoning, totals.cost, totals.paid, totals.discount,
        last_admission, first_sequence, last_sequence);
    last_owner = owner;
  }
  places_.erase(places_.begin(), place);
  if (!places_.empty()) return places_.begin()->first.owner;
  *this = {};
  return std::nullopt;
}

}  // namespace weir
