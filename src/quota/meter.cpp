#include "quota/meter.h"

#include "ledger/amendments.h"
#include "ledger/entry_rows.h"

namespace weir {
namespace {

constexpr Micros kTwinRecheck = std::chrono::milliseconds{10};
constexpr std::size_t kLeasesMax = 200'000;
constexpr std::int64_t kSweepRowsPerCommit = 2000;

Error other_numbers() {
  return {Cause::conflict, "This request_id was already used with another model or other numbers.",
          "request_id"};
}

}  // namespace

Task<Result<Meter::Receipt>> Meter::reserve(Reservation reservation, Applicant& applicant) {
  const CallName name{reservation.parties.owners.key, reservation.request_id};
  while (true) {
    {
      const std::scoped_lock lock{mutex_};
      const auto found = leases_.find(name);
      if (found == leases_.end()) {
        if (leases_.size() >= kLeasesMax) {
          co_return Error{Cause::overloaded, "Too many reservations are open.", "",
                          std::chrono::seconds{1}};
        }
        leases_[name] = {.demand = reservation.demand, .expires_at = kNever};
        break;
      }
      if (Lease& lease = found->second; lease.hold) {
        if (lease.hold->model != reservation.model || lease.hold->session != reservation.session ||
            lease.demand.cap != reservation.demand.cap ||
            lease.demand.input != reservation.demand.input) {
          co_return other_numbers();
        }
        lease.expires_at = clock_.now() + reservation.lease;
        co_return Receipt{
            .duplicate = true,
            .cap = lease.hold->lowered_cap ? lease.hold->lowered_cap : lease.demand.cap,
            .expires_at = lease.expires_at};
      }
    }
    if (applicant.has_left()) co_return Error{Cause::caller_left, "The caller left."};
    co_await sleep_for(kTwinRecheck);  // Its twin is being admitted.
  }
  const Result<Receipt> receipt = co_await admit(name, reservation, applicant);
  if (!receipt || receipt->status != Status::held) {
    const std::scoped_lock lock{mutex_};
    leases_.erase(name);
  }
  co_return receipt;
}

Task<Result<Meter::Receipt>> Meter::admit(const CallName& name, Reservation& reservation,
                                          Applicant& applicant) {
  auto hold = std::make_unique<Hold>(quota_.bookkeeper(), std::move(reservation.parties),
                                     reservation.model, reservation.session);
  // On the writer's thread, where a settle or release that overtook this reserve is seen.
  const auto conclude = [&](Transaction& transaction) -> Result<Receipt> {
    if (const auto record = find_record(transaction.db, name)) {
      if (hold->admitted) quota_.bookkeeper().withdraw(*hold);
      return receipt_of(transaction.db, *record);
    }
    const Receipt receipt{.cap = hold->lowered_cap ? hold->lowered_cap : reservation.demand.cap,
                          .expires_at = clock_.now() + reservation.lease};
    if (hold->admitted) {
      const std::scoped_lock lock{mutex_};
      leases_[name] = {std::move(hold), reservation.demand, receipt.expires_at,
                       reservation.customer};
    }
    return receipt;
  };
  const Result<Receipt> earlier = co_await store_.write(conclude);
  if (!earlier || earlier->status != Status::held) co_return earlier;

  applicant.demand = reservation.demand;
  const Result<> admitted = co_await quota_.admit(*hold, applicant);
  if (!admitted) co_return admitted.error();
  co_await quota_.pace(*hold, applicant);
  co_return co_await store_.write(conclude);
}

Task<Result<>> Meter::settle(std::span<Settlement> settlements) {
  return store_.append([this, settlements](Transaction& transaction) {
    for (Settlement& settlement : settlements) {
      if (settlement.result) settlement.result = settle_one(transaction, settlement);
    }
  });
}

Result<Meter::Receipt> Meter::settle_one(Transaction& transaction, Settlement& settlement) {
  Database& db = transaction.db;
  Entry& entry = settlement.entry;
  const CallName name{settlement.parties.owners.key, entry.provider_id};
  const Time now = clock_.now();
  const bool is_first =
      db.execute("INSERT INTO metered_calls VALUES (?, ?, ?, 0, ?) ON CONFLICT DO NOTHING",
                 name.first, name.second, quota_.bookkeeper().next_sequence(), now) == 1;
  if (!is_first) {
    const Record record = find_record(db, name).value_or(Record{});
    const std::optional<Entry> charged = find_entry(db, record.sequence);
    if (charged && (charged->usage != entry.usage || charged->model != entry.model)) {
      return other_numbers();
    }
    return receipt_of(db, record);
  }

  std::optional<Lease> lease = take_lease(name);
  if (lease && entry.session.empty()) entry.session = lease->hold->session;
  Hold unreserved{quota_.bookkeeper(), std::move(settlement.parties), entry.model, entry.session};
  // A hold for another model or customer is given back only after the charge.
  const bool is_reserved =
      lease && lease->hold->model == entry.model && lease->hold->parties.owners == entry.owners;
  Hold& hold = is_reserved ? *lease->hold : unreserved;
  entry.id = RequestId::make(settlement.time.value_or(is_reserved ? hold.id.time : now));
  if (is_reserved) {
    entry.duration = now - std::min(now, hold.id.time);
    quota_.note_output(hold, entry, lease->demand);
  }
  quota_.bookkeeper().charge(transaction, hold, entry);
  return Receipt{.status = Status::charged, .entry = entry.id, .cost = entry.cost};
}

Task<Result<Meter::Receipt>> Meter::release(Parties parties, std::string request_id) {
  const CallName name{parties.owners.key, std::move(request_id)};
  Result<Receipt> receipt = Receipt{};
  const auto release = [&](Transaction& transaction) {
    receipt = release_one(transaction, name, std::move(parties));
  };
  const Result<> stored = co_await store_.append(release);
  if (!stored) co_return stored.error();
  co_return receipt;
}

Result<Meter::Receipt> Meter::release_one(Transaction& transaction, const CallName& name,
                                          Parties parties) {
  Database& db = transaction.db;
  const Time now = clock_.now();
  const std::optional<Record> record = find_record(db, name);
  if (!record) {
    take_lease(name);
    db.execute("INSERT INTO metered_calls VALUES (?, ?, 0, 1, ?)", name.first, name.second, now);
    return Receipt{.status = Status::released};
  }
  if (record->released) return receipt_of(db, *record);

  const std::optional<Entry> charged = find_entry(db, record->sequence);
  if (!charged) {
    return Error{Cause::conflict, "This call's entry is past retention, so it cannot be refunded."};
  }
  Entry refund = net_charge(db, *charged).refund();
  // The charge's owners are refunded, though the key may have moved since.
  parties.owners = refund.owners;
  parties.valid_until = kEpoch;
  Hold hold{quota_.bookkeeper(), std::move(parties), refund.model, refund.session};
  quota_.bookkeeper().charge(transaction, hold, refund);
  db.execute(
      "UPDATE metered_calls SET released = 1, noted_at = ? WHERE key_id = ? AND request_id = ?",
      now, name.first, name.second);
  return Receipt{.status = Status::refunded, .entry = refund.id, .cost = refund.cost};
}

std::string Meter::reserved_customer(OwnerId key, const std::string& request_id) {
  const std::scoped_lock lock{mutex_};
  if (leases_.empty()) return {};
  const auto found = leases_.find(CallName{key, request_id});
  return found == leases_.end() ? "" : found->second.customer;
}

std::optional<Meter::Lease> Meter::take_lease(const CallName& name) {
  const std::scoped_lock lock{mutex_};
  const auto found = leases_.find(name);
  if (found == leases_.end() || !found->second.hold) return std::nullopt;
  return std::move(leases_.extract(found).mapped());
}

std::optional<Meter::Record> Meter::find_record(Database& db, const CallName& name) {
  Rows row =
      db.query("SELECT sequence, released FROM metered_calls WHERE key_id = ? AND request_id = ?",
               name.first, name.second);
  if (!row.next()) return std::nullopt;
  return Record{row.integer(0), row.integer(1) != 0};
}

Meter::Receipt Meter::receipt_of(Database& db, const Record& record) {
  if (record.released) {
    return {.status = record.sequence == 0 ? Status::released : Status::refunded,
            .duplicate = true};
  }
  Receipt receipt{.status = Status::charged, .duplicate = true};
  if (const std::optional<Entry> entry = find_entry(db, record.sequence)) {
    receipt.entry = entry->id;
    receipt.cost = entry->cost;
  }
  return receipt;
}

void Meter::expire_holds() {
  const Time now = clock_.now();
  const std::scoped_lock lock{mutex_};
  absl::erase_if(leases_, [now](const auto& lease) { return lease.second.expires_at <= now; });
}

// In short steps by primary key, since an index by age would slow every settle.
Task<Result<>> Meter::forget_old_calls() {
  const Time cutoff = clock_.now() - kLatestReport - std::chrono::days{1};
  return store_.write_in_steps(
      [cutoff, after = CallName{kNobody - 1, ""}](Transaction& transaction) mutable {
        std::vector<CallName> old;
        std::int64_t seen = 0;
        for (Rows rows = transaction.db.query(
                 "SELECT key_id, request_id, noted_at FROM metered_calls "
                 "WHERE (key_id, request_id) > (?, ?) ORDER BY key_id, request_id LIMIT ?",
                 after.first, after.second, kSweepRowsPerCommit);
             rows.next(); ++seen) {
          after = {rows.integer(0), std::string{rows.text(1)}};
          if (rows.time(2) < cutoff) old.push_back(after);
        }
        for (const auto& [key, request_id] : old) {
          transaction.db.execute("DELETE FROM metered_calls WHERE key_id = ? AND request_id = ?",
                                 key, request_id);
        }
        return seen == kSweepRowsPerCommit;
      });
}

}  // namespace weir
