#include "reconcile/rollup_check.h"

#include <absl/container/btree_map.h>
#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/hash/hash.h>
#include <fmt/core.h>

#include "accounts/accounts.h"
#include "ledger/rollup_buffer.h"
#include "storage/store.h"

// Both sides are first reduced to one number a group of rollups, so that memory does not grow with
// the ledger. Only the groups that differ are then read again and compared rollup by rollup.
//
// A rollup that has been written to since the check began is left to the next check. So nothing
// depends on one long snapshot, and live traffic causes no finding.
namespace weir::reconcile {
namespace {

constexpr std::int64_t kRollupsPerRead = 10'000;
constexpr OwnerId kGroupsPerBucket = 256;
constexpr std::size_t kGroupsExaminedMax = 20'000;

using Group = std::pair<std::int64_t, OwnerId>;

struct Place {
  OwnerId owner = kNobody;
  Time bucket;
  std::string model;

  [[nodiscard]] Group group() const {
    return {bucket.time_since_epoch().count(), owner % kGroupsPerBucket};
  }
  auto operator<=>(const Place&) const = default;
};

// Linear in the totals, so the fingerprints of entries add up to that of their rollup.
std::uint64_t fingerprint(const Place& place, const Totals& totals) {
  constexpr std::uint64_t kOddFactor = 0x9e3779b97f4a7c15;
  std::uint64_t sum = 0;
  for (const std::int64_t number : {totals.requests, totals.input, totals.cached, totals.output,
                                    totals.reasoning, totals.cost, totals.paid, totals.discount}) {
    sum = sum * kOddFactor + static_cast<std::uint64_t>(number);
  }
  return sum * (absl::HashOf(place.owner, place.model) | 1U);
}

std::int64_t first_number(Rows rows, std::int64_t otherwise) {
  return rows.next() && !rows.is_null(0) ? rows.integer(0) : otherwise;
}

class RollupCheck {
 public:
  RollupCheck(Run& run, Span span) : run_{run}, span_{span} {}

  Task<Stretch> check() {
    const auto bounds = [&](Database& db) { read_bounds(db); };
    co_await run_.read(bounds);
    const auto subtract = [&](const Place& place, const Rollup& stored) {
      ++run_.report.rollups;
      stretch_.first = std::min(stretch_.first, stored.first_sequence);
      balances_[place.group()] -= fingerprint(place, stored.totals);
      if (stored.last_sequence > stored_through_) moved_.insert(place.group());
    };
    co_await read_stored(subtract);
    const auto add = [&](const Place& place, const Entry& /*entry*/, const Totals& totals) {
      balances_[place.group()] += fingerprint(place, totals);
    };
    co_await read_shares(add);

    absl::erase_if(balances_, [&](const auto& balance) {
      return balance.second == 0 || moved_.contains(balance.first);
    });
    if (!balances_.empty()) co_await examine();
    co_return stretch_;
  }

 private:
  struct Sides {
    Rollup stored;
    Rollup summed{.first_sequence = kAmountMax};
  };

  // A rollup may be missing, so the entries are read from the bucket before the span.
  void read_bounds(Database& db) {
    stored_through_ = first_number(db.query("SELECT done_through FROM rollup_watermark"), 0);
    const std::int64_t before =
        first_number(db.query("SELECT first_sequence FROM rollups WHERE owner = ? AND bucket < ? "
                              "ORDER BY bucket DESC LIMIT 1",
                              kGateway, span_.from),
                     1);
    stretch_ = {std::min(before, stored_through_ + 1),
                first_number(db.query("SELECT max(sequence) FROM entries"), 0)};
  }

  Task<> read_stored(absl::FunctionRef<void(const Place&, const Rollup&)> visit) {
    Place place;
    std::int64_t seen = kRollupsPerRead;
    const auto read = [&](Database& db) {
      Rows rows = db.query(
          "SELECT * FROM rollups WHERE (owner, bucket, model) > (?, ?, ?) AND bucket >= ? AND "
          "bucket < ? ORDER BY owner, bucket, model LIMIT ?",
          place.owner, place.bucket, place.model, span_.from, span_.to, kRollupsPerRead);
      for (seen = 0; rows.next(); ++seen) {
        const Rollup stored = read_rollup(rows);
        place = {rows.integer(0), stored.bucket, stored.model};
        visit(place, stored);
      }
    };
    for (std::int64_t done = 0; seen == kRollupsPerRead; done += seen) {
      co_await run_.show_progress("reading rollups", done, done + kRollupsPerRead);
      co_await run_.read(read);
    }
  }

  Task<> read_shares(absl::FunctionRef<void(const Place&, const Entry&, const Totals&)> visit) {
    const auto read = [&](Database& db, Stretch piece) {
      for_each_entry(db, piece, span_, [&](const Entry& entry) {
        Place place{.bucket = bucket_of(entry.id.time), .model = entry.model};
        for_each_share(entry, [&](OwnerId owner, const Totals& totals) {
          place.owner = owner;
          visit(place, entry, totals);
        });
      });
    };
    const Stretch stored{stretch_.first, stored_through_};
    co_await scan_pieces(run_, "summing entries", pieces_of(stored), read);
  }

  Task<> examine() {
    if (balances_.size() > kGroupsExaminedMax) {
      balances_.erase(std::next(balances_.begin(), kGroupsExaminedMax), balances_.end());
      run_.report.notes.emplace_back(
          "More rollups differ than one run examines. Apply, and run again.");
    }
    absl::btree_map<Place, Sides> places;
    const auto keep = [&](const Place& place, const Rollup& stored) {
      if (balances_.contains(place.group())) places[place].stored = stored;
    };
    co_await read_stored(keep);
    const auto sum = [&](const Place& place, const Entry& entry, const Totals& totals) {
      if (!balances_.contains(place.group())) return;
      Rollup& summed = places[place].summed;
      summed.totals += totals;
      summed.last_admission = std::max(summed.last_admission, entry.id.time);
      summed.first_sequence = std::min(summed.first_sequence, entry.sequence);
      summed.last_sequence = entry.sequence;
    };
    co_await read_shares(sum);

    std::vector<std::pair<Place, Rollup>> wrong;
    for (const auto& [place, sides] : places) {
      const auto& [stored, summed] = sides;
      if (stored.totals == summed.totals || stored.last_sequence > stored_through_) continue;
      report(place, stored.totals, summed.totals);
      wrong.emplace_back(place, summed);
    }
    const auto repair_one = [&](Transaction& transaction, std::size_t index) {
      repair(transaction.db, wrong[index].first, wrong[index].second);
    };
    if (run_.options.apply) co_await run_.write_each(wrong.size(), repair_one);
  }

  void report(const Place& place, const Totals& stored, const Totals& summed) {
    std::string owner =
        place.owner == kGateway ? "the gateway" : run_.books.accounts.name_of(place.owner);
    if (owner.empty()) owner = "a deployment or session";
    run_.report.add(
        {.flaw = Flaw::rollup,
         .message = fmt::format("The 15-minute sums of {} differ from the entries.", owner),
         .model = place.model,
         .time = place.bucket,
         .charged = {stored.input, stored.output, stored.cost},
         .expected = {summed.input, summed.output, summed.cost},
         .bookable = true});
  }

  void repair(Database& db, const Place& place, const Rollup& summed) const {
    Rows moved = db.query(
        "SELECT 1 FROM rollups WHERE owner = ? AND bucket = ? AND model = ? AND last_sequence > ?",
        place.owner, place.bucket, place.model, stored_through_);
    if (moved.next()) return;
    db.execute("DELETE FROM rollups WHERE owner = ? AND bucket = ? AND model = ?", place.owner,
               place.bucket, place.model);
    if (summed.last_sequence == 0) return;
    const Totals& totals = summed.totals;
    db.execute("INSERT INTO rollups VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?,?)", place.owner,
               place.bucket, place.model, totals.requests, totals.input, totals.cached,
               totals.output, totals.reasoning, totals.cost, totals.paid, totals.discount,
               summed.last_admission, summed.first_sequence, summed.last_sequence);
  }

  Run& run_;
  Span span_;
  Stretch stretch_;
  std::int64_t stored_through_ = 0;
  absl::flat_hash_map<Group, std::uint64_t> balances_;
  absl::flat_hash_set<Group> moved_;
};

}  // namespace

Task<Stretch> check_rollups(Run& run, Span span) {
  RollupCheck check{run, span};
  co_return co_await check.check();
}

}  // namespace weir::reconcile
