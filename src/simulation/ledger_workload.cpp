#include "simulation/ledger_workload.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <ranges>

#include "accounts/text_search.h"
#include "ledger/entry_rows.h"
#include "quota/claims.h"
#include "quota/rebuild.h"

namespace weir::simulation {
namespace {

constexpr std::int64_t kEntriesPerRead = 20'000;

std::int32_t narrowed(std::int64_t count) {
  return static_cast<std::int32_t>(std::clamp<std::int64_t>(count, 0, INT32_MAX));
}

PastCall past_call(const Entry& entry) {
  return {.arrival = entry.id.time,
          .duration = entry.duration,
          .cost = entry.price.empty() && entry.outcome != Outcome::provider_error ? -1 : entry.cost,
          .input = narrowed(entry.usage.input),
          .cached = narrowed(entry.usage.cached),
          .output = narrowed(entry.usage.output),
          .cap = entry.protocol == Protocol::embeddings ? 0 : -1,
          .key = narrowed(entry.owners.key),
          .failed = entry.outcome == Outcome::provider_error};
}

// Sorts entries into the workload, newest first, so that an amendment is met before its call.
class EntrySorter {
 public:
  EntrySorter(Workload& workload, const Accounts& accounts, Proposal& proposal,
              const LedgerChoice& choice, Time now)
      : workload_{workload}, accounts_{accounts}, proposal_{proposal}, choice_{choice}, now_{now} {}

  Result<> read(Database& db, std::int64_t first, std::int64_t last) {
    Rows rows = db.query(
        "SELECT * FROM entries WHERE sequence BETWEEN ? AND ? AND admitted_at >= ? AND "
        "admitted_at < ? AND ? IN (0, key_id, user_id, team_id, customer_id) "
        "ORDER BY sequence DESC",
        first, last, bucket_of(choice_.from), choice_.to, choice_.owner);
    while (rows.next()) {
      if (Result<> added = add(read_entry(rows)); !added) return added;
    }
    return {};
  }

  void describe_new_subjects(Database& db) {
    for (const OwnerId id : std::exchange(undescribed_, {})) {
      const Record owner = record_by_id(db, id);
      if (owner.budget != kNobody && budgets_.insert(owner.budget).second) {
        proposal_.add_budget(record_by_id(db, owner.budget));
      }
      Subject& subject = workload_.subjects[id];
      subject.party = proposal_.party_of(owner, now_);
      subject.name = owner.name;
      subject.alias = alias_of(owner);
    }
  }

 private:
  // False if a refund or a correction has taken all of it back.
  bool bring_up_to_date(Entry& call) {
    const auto found = amendments_.extract(call.sequence);
    if (!found) return true;
    const Totals& change = found.mapped();
    call.usage += {.input = change.input, .cached = change.cached, .output = change.output};
    call.cost += change.cost;
    return call.requests + change.requests > 0;
  }

  Result<> add(Entry entry) {
    if (entry.outcome == Outcome::refund || entry.outcome == Outcome::correction) {
      amendments_[entry.amends] += entry.totals();
    }
    if (!is_call(entry.outcome) || !bring_up_to_date(entry)) return {};
    const Owners& owners = entry.owners;
    const auto [holder, is_new] =
        holders_.try_emplace(std::tuple{owners.key, owners.user, owners.team, owners.customer});
    if (is_new) holder->second = holder_among(owners);
    if (holder->second == kNobody) {
      if (entry.id.time >= choice_.from) ++workload_.skipped;
      return {};
    }
    const auto [subject, is_unmet] = workload_.subjects.try_emplace(holder->second);
    if (is_unmet) undescribed_.push_back(holder->second);
    return workload_.add(subject->second, past_call(entry), entry.model, entry.session);
  }

  [[nodiscard]] OwnerId holder_among(const Owners& owners) const {
    const Parties parties = accounts_.parties_of(owners, now_);
    for (const Party& party : parties.all | std::views::drop(1) | std::views::reverse) {
      const std::string& plan = party.terms->plan;
      const bool is_in_scope = choice_.scope ? party.scope == *choice_.scope : !plan.empty();
      if (is_in_scope && (choice_.on_plan.empty() || plan == choice_.on_plan)) return party.id;
    }
    return choice_.scope || !choice_.on_plan.empty() ? kNobody : owners.key;
  }

  Workload& workload_;
  const Accounts& accounts_;
  Proposal& proposal_;
  const LedgerChoice& choice_;
  Time now_;
  absl::flat_hash_map<std::tuple<OwnerId, OwnerId, OwnerId, OwnerId>, OwnerId> holders_;
  absl::flat_hash_map<std::int64_t, Totals> amendments_;
  absl::flat_hash_set<OwnerId> budgets_;
  std::vector<OwnerId> undescribed_;
};

// How far back the use lies that still counts against one of its quotas at `time`.
Time earliest_counted(const Party& party, Time time) {
  Parties parties;
  parties.all.push_back(party);
  parties.join_session("");
  Time earliest = time;
  for (const Claim& claim : claims_for(parties, std::nullopt, time)) {
    if (!claim.cell.from_ledger) continue;
    earliest = std::min(earliest, span_to_read(claim, party, time).start);
  }
  return earliest;
}

Task<Result<>> read_earlier_use(Workload& workload, Ledger& ledger, Time start) {
  for (auto& each : workload.subjects) {
    Subject& subject = each.second;
    const Time since = earliest_counted(subject.party, start);
    if (since >= start) continue;
    auto use = co_await ledger.usage(subject.party.id, since, start);
    if (!use) co_return use.error();
    subject.earlier_use = std::move(*use);
  }
  co_return Result<>{};
}

}  // namespace

Task<Result<>> read_workload(Workload& workload, Ledger& ledger, const Accounts& accounts,
                             Proposal& proposal, const LedgerChoice& choice, Time now) {
  const Time start = bucket_of(choice.from);
  workload.reported_from = choice.from;
  const auto rollups = co_await ledger.usage(choice.owner, start, choice.to);
  if (!rollups) co_return rollups.error();
  if (rollups->empty()) co_return Result<>{};
  const std::int64_t first = std::ranges::min(*rollups, {}, &Rollup::first_sequence).first_sequence;
  std::int64_t last = std::ranges::max(*rollups, {}, &Rollup::last_sequence).last_sequence;

  EntrySorter sorter{workload, accounts, proposal, choice, now};
  const auto read_some = [&](Database& db) {
    Result<> read = sorter.read(db, std::max(first, last - kEntriesPerRead + 1), last);
    sorter.describe_new_subjects(db);
    return read;
  };
  for (; last >= first; last -= kEntriesPerRead) {
    const Result<> read = co_await ledger.store().read(read_some);
    if (!read) co_return read;
  }
  // Calls that arrived at the same instant are then replayed in the order recorded.
  for (auto& each : workload.subjects) std::ranges::reverse(each.second.calls);
  co_return co_await read_earlier_use(workload, ledger, start);
}

}  // namespace weir::simulation
