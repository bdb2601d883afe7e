#include "quota/meter.h"

#include "ledger/amendments.h"
#include "ledger/entry_rows.h"

namespace weir {
namespace {

constexpr Micros kTwinRecheck = std::chrono::milliseconds{10};
constexpr std::size_t kLeasesMax = 200'000;

Error other_numbers() {
  return {Cause::conflict, "This request_id was already used with another model or other numbers.",
          "request_id"};
}

bool is_repeat_of(const Reserved& reserved, const Meter::Reservation& reservation) {
  return reserved.model == reservation.model && reserved.session == reservation.session &&
         reserved.cap == reservation.demand.cap && reserved.input == reservation.demand.input;
}

}  // namespace

Task<Result<Meter::Receipt>> Meter::reserve(Reservation reservation, Applicant& applicant) {
  const CallName name{reservation.parties.owners.key, reservation.request_id};
  const auto look_up = [&](Transaction& transaction) {
    return recognise(transaction.db, name, reservation);
  };
  while (true) {
    const Recognition earlier = co_await store_.write(look_up);
    if (!earlier) co_return earlier.error();
    if (*earlier) co_return **earlier;
    {
      const std::scoped_lock lock{mutex_};
      if (leases_.size() >= kLeasesMax) {
        co_return Error{Cause::overloaded, "Too many reservations are open.", "",
                        std::chrono::seconds{1}};
      }
      if (leases_.try_emplace(name).second) break;
    }
    if (applicant.has_left()) co_return Error{Cause::caller_left, "The caller left."};
    co_await sleep_for(kTwinRecheck);  // Its twin is being admitted.
  }
  const Result<Receipt> receipt = co_await admit(name, reservation, applicant);
  if (!receipt || receipt->duplicate) {
    const std::scoped_lock lock{mutex_};
    leases_.erase(name);
  }
  co_return receipt;
}

Task<Result<Meter::Receipt>> Meter::admit(const CallName& name, Reservation& reservation,
                                          Applicant& applicant) {
  auto hold = std::make_unique<Hold>(quota_.bookkeeper(), std::move(reservation.parties),
                                     reservation.model, reservation.session);
  applicant.demand = reservation.demand;
  const Result<> admitted = co_await quota_.admit(*hold, applicant);
  if (!admitted) co_return admitted.error();
  co_await quota_.pace(*hold, applicant);
  // On the writer's thread, where any message that overtook this one is seen.
  const auto conclude = [&](Transaction& transaction) -> Result<Receipt> {
    const Recognition earlier = recognise(transaction.db, name, reservation);
    if (earlier && !*earlier) return keep(transaction.db, name, reservation, std::move(hold));
    quota_.bookkeeper().withdraw(*hold);
    if (!earlier) return earlier.error();
    return **earlier;
  };
  co_return co_await store_.write(conclude);
}

// Renews the lease of a call that has one.
Meter::Recognition Meter::recognise(Database& db, const CallName& name,
                                    const Reservation& reservation) {
  if (const auto record = MeteredCalls::find(db, name)) {
    return std::optional{receipt_of(db, *record)};
  }
  const Time now = clock_.now();
  std::optional<Reserved> reserved;
  {
    const std::scoped_lock lock{mutex_};
    if (const auto found = leases_.find(name); found != leases_.end() && found->second.hold) {
      Reserved& own = found->second.reserved;
      if (is_repeat_of(own, reservation)) own.expires_at = now + reservation.lease;
      reserved = own;
    }
  }
  if (!reserved && store_.is_shared()) reserved = calls_.reserved_elsewhere(db, name, now);
  if (!reserved) return std::optional<Receipt>{};
  if (!is_repeat_of(*reserved, reservation)) return other_numbers();
  if (store_.is_shared()) MeteredCalls::renew(db, name, now + reservation.lease);
  return std::optional{Receipt{
      .duplicate = true, .cap = reserved->granted_cap, .expires_at = now + reservation.lease}};
}

Meter::Receipt Meter::keep(Database& db, const CallName& name, const Reservation& reservation,
                           std::unique_ptr<Hold> hold) {
  const Demand& demand = reservation.demand;
  const Reserved reserved{.model = reservation.model,
                          .session = reservation.session,
                          .customer = reservation.customer,
                          .customer_id = hold->parties.owners.customer,
                          .input = demand.input,
                          .cap = demand.cap,
                          .granted_cap = hold->lowered_cap ? hold->lowered_cap : demand.cap,
                          .admitted_at = hold->id.time,
                          .expires_at = clock_.now() + reservation.lease};
  if (store_.is_shared()) calls_.reserve(db, name, reserved);
  const std::scoped_lock lock{mutex_};
  leases_[name] = {std::move(hold), demand, reserved};
  has_rows_ = true;
  return {.cap = reserved.granted_cap, .expires_at = reserved.expires_at};
}

Task<Result<>> Meter::settle(std::span<Settlement> settlements) {
  Report report{settlements};
  const auto charge = [&](Transaction& transaction) {
    if (store_.is_shared()) look_ahead(transaction.db, report);
    for (Settlement& settlement : settlements) {
      if (settlement.result) settlement.result = settle_one(transaction, settlement);
    }
  };
  if (store_.is_shared()) {
    const std::scoped_lock lock{mutex_};
    reports_.insert(&report);
  }
  const Result<> stored = co_await store_.append(charge);
  if (!stored) {
    const std::scoped_lock lock{mutex_};
    reports_.erase(&report);
  }
  co_return stored;
}

// The first job of a batch looks up the calls of all that are waiting.
void Meter::look_ahead(Database& db, Report& report) {
  std::vector<CallName> names;
  {
    const std::scoped_lock lock{mutex_};
    if (report.looked_up_in != calls_.batch()) {
      for (Report* waiting : reports_) {
        waiting->looked_up_in = calls_.batch();
        for (const Settlement& each : waiting->settlements) {
          if (each.result) names.emplace_back(each.parties.owners.key, each.entry.provider_id);
        }
      }
    }
    reports_.erase(&report);
  }
  calls_.look_ahead(db, names);
}

Result<Meter::Receipt> Meter::settle_one(Transaction& transaction, Settlement& settlement) {
  Database& db = transaction.db;
  Entry& entry = settlement.entry;
  const CallName name{settlement.parties.owners.key, entry.provider_id};
  const Time now = clock_.now();
  if (!calls_.note(db, name, {.sequence = quota_.bookkeeper().next_sequence()}, now)) {
    const auto record = MeteredCalls::find(db, name).value_or(MeteredCalls::Record{});
    const std::optional<Entry> charged = find_entry(db, record.sequence);
    if (charged && (charged->usage != entry.usage || charged->model != entry.model)) {
      return other_numbers();
    }
    return receipt_of(db, record);
  }

  std::optional<Reserved> reserved;
  if (store_.is_shared()) reserved = calls_.end_reservation(db, name, now);
  // A hold for another model or customer is given back only after the charge.
  const std::optional<Lease> lease = take_lease(name);
  if (lease) reserved = lease->reserved;
  if (reserved && entry.session.empty()) entry.session = reserved->session;
  if (lease && lease->hold->model == entry.model && lease->hold->parties.owners == entry.owners) {
    Hold& hold = *lease->hold;
    entry.id = RequestId::make(settlement.time.value_or(hold.id.time));
    entry.duration = now - std::min(now, hold.id.time);
    quota_.note_output(hold, entry, lease->demand);
    quota_.bookkeeper().charge(transaction, hold, entry);
  } else {
    charge_without_lease(transaction, settlement, lease ? std::nullopt : reserved);
  }
  return Receipt{.status = Status::charged, .entry = entry.id, .cost = entry.cost};
}

// `reserved` is what another node holds for the call.
void Meter::charge_without_lease(Transaction& transaction, Settlement& settlement,
                                 const std::optional<Reserved>& reserved) {
  Entry& entry = settlement.entry;
  const Time now = clock_.now();
  Hold hold{quota_.bookkeeper(), std::move(settlement.parties), entry.model, entry.session};
  hold.id.time = now;
  if (reserved && entry.customer.empty() && !reserved->customer.empty()) {
    entry.customer = reserved->customer;
    entry.owners.customer = hold.parties.owners.customer = reserved->customer_id;
    hold.parties.valid_until = kEpoch;
    quota_.bookkeeper().renew_parties(hold, now);
    if (const std::string& plan = hold.parties.all.back().terms->plan; !plan.empty()) {
      entry.plan = plan;
    }
  }
  if (reserved && reserved->model == entry.model &&
      reserved->customer_id == entry.owners.customer) {
    hold.admitted = true;  // So its request is spent already.
    hold.id.time = reserved->admitted_at;
    hold.parties.valid_until = kEpoch;  // It has no claims yet.
    entry.duration = now - std::min(now, hold.id.time);
  }
  entry.id = RequestId::make(settlement.time.value_or(hold.id.time));
  quota_.bookkeeper().charge(transaction, hold, entry);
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
  const auto record = MeteredCalls::find(db, name);
  if (!record) {
    calls_.note(db, name, {.released = true}, now);
    if (store_.is_shared()) calls_.end_reservation(db, name, now);
    take_lease(name);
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
  MeteredCalls::note_refund(db, name, now);
  return Receipt{.status = Status::refunded, .entry = refund.id, .cost = refund.cost};
}

std::string Meter::reserved_customer(OwnerId key, const std::string& request_id) {
  const std::scoped_lock lock{mutex_};
  if (leases_.empty()) return {};
  const auto found = leases_.find(CallName{key, request_id});
  return found == leases_.end() ? "" : found->second.reserved.customer;
}

std::optional<Meter::Lease> Meter::take_lease(const CallName& name) {
  const std::scoped_lock lock{mutex_};
  const auto found = leases_.find(name);
  if (found == leases_.end() || !found->second.hold) return std::nullopt;
  return std::move(leases_.extract(found).mapped());
}

Meter::Receipt Meter::receipt_of(Database& db, const MeteredCalls::Record& record) {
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
  absl::erase_if(leases_, [now](const auto& lease) {
    return lease.second.hold && lease.second.reserved.expires_at <= now;
  });
}

Task<Result<>> Meter::release_ended_holds() {
  {
    const std::scoped_lock lock{mutex_};
    if (!has_rows_) co_return Result<>{};
  }
  const auto release = [this](Transaction& transaction) {
    for (const CallName& name : calls_.take_ended(transaction.db, clock_.now())) take_lease(name);
    const std::scoped_lock lock{mutex_};
    has_rows_ = !leases_.empty();
  };
  co_return co_await store_.append(release);
}

Task<Result<>> Meter::forget_old_calls(Time now) {
  return calls_.forget_before(now - kLatestReport - std::chrono::days{1});
}

}  // namespace weir
