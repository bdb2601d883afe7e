#include "incidents/survey.h"

#include <absl/hash/hash.h>

#include <algorithm>

namespace weir::incidents {
namespace {

// A caller can bring any other refusal on itself, with no quota spent and no fault of the gateway.
bool is_harmful_refusal(std::string_view cause) {
  constexpr std::array<std::string_view, 4> kCauses{"rate_limit_exceeded", "insufficient_quota",
                                                    "server_is_overloaded", "storage_unavailable"};
  return std::ranges::count(kCauses, cause) > 0;
}

bool can_be_compensated(const OwnerFacts& facts) {
  return !facts.terms->plan.empty() || std::ranges::any_of(facts.terms->limits, is_compensable) ||
         facts.subscription.find("plan_expires_at") != std::string::npos;
}

void note_name(absl::InlinedVector<const std::string*, 2>& names, const std::string* name) {
  if (std::ranges::count(names, name) == 0) names.push_back(name);
}

std::size_t hash_of_periods(const Terms& terms) {
  const auto& [zone, anchor] = terms.calendar;
  std::size_t hash = absl::HashOf(zone, anchor.value_or(absl::CivilDay{}));
  for (const Limit& limit : terms.limits) {
    hash = absl::HashOf(hash, limit.unit, limit.per.count, limit.limit, limit.models);
  }
  return hash;
}

}  // namespace

Survey::Survey(Incident incident, Directory& directory, Time now, Listener listener)
    : incident_{std::move(incident)},
      compensation_{incident_.compensation.value_or(Compensation{.strategy = Strategy::extension})},
      refunds_{compensation_.strategy == Strategy::refund},
      directory_{directory},
      now_{now},
      listener_{std::move(listener)} {}

void Survey::read(Database& db, ReadProgress& progress) {
  through_ = last_sequence_in(db);
  if (compensation_.reverses()) {
    covers_ = covers_after(db, refunds_ ? incident_.range.start : kEpoch);
  }
  for_each_charge_in(db, incident_.range, progress,
                     [this](const Entry& entry) { add_entry(entry); });
  for_each_refusal_in(db, incident_.range.start, incident_.range.end,
                      [this](const RefusalCount& refusals) { add_refusals(refusals); });
  is_read_ = true;
  std::ranges::sort(listed_, {}, &Affected::id);

  const auto holders = receipt_holders(db, incident_.number, kGateway, kAmountMax);
  for (Affected* owner : listed_) {
    const auto holder = holders.find(owner->id);
    owner->has_receipt = holder != holders.end();
    owner->was_given = owner->has_receipt && holder->second;
    if (compensation_.clears_periods() && !owner->has_receipt) want_periods(*owner);
  }
  read_use(db, wanted_, progress, [this](const UseRow& row) { add_use(row); });
}

void Survey::catch_up(Database& db) {
  if (!compensation_.reverses()) return;
  for_each_charge_after(db, through_, [this](const Entry& entry) {
    through_ = entry.sequence;
    if (entry.outcome == Outcome::compensation) {
      const auto owner = by_id_.find(std::ranges::max(narrowest_first(entry.owners)));
      if (owner != by_id_.end()) owner->second->is_outdated = true;
    } else if (!refunds_) {
      read_use(entry, wanted_, [this](const UseRow& row) { add_use(row); });
    } else if (incident_.range.contains(entry.id.time)) {
      add_entry(entry);
    }
  });
}

const std::string* Survey::named(std::string_view name) {
  const auto found = names_.find(absl::string_view{name.data(), name.size()});
  return &*(found != names_.end() ? found : names_.emplace(name).first);
}

Affected* Survey::account(OwnerId id) {
  if (id == kNobody) return nullptr;
  if (const auto found = by_id_.find(id); found != by_id_.end()) return found->second;
  std::optional<OwnerFacts> facts = directory_.facts_of(id, now_);
  if (!facts) return nullptr;
  return by_id_[id] = &accounts_.emplace_back(Affected{.id = id, .facts = std::move(*facts)});
}

// `plan` is that of the narrowest owner with one, so a wider owner's own plan is taken as it is
// now. A call with no quota or plan above it is put down to its key.
Survey::Victims Survey::victims_among(const Owners& owners, std::string_view plan) {
  const auto is_named = [&](std::string_view name) {
    return incident_.plans.empty() || std::ranges::count(incident_.plans, name) > 0;
  };
  Victims victims;
  bool has_owner = false;
  bool has_plan = false;
  for (const OwnerId id : narrowest_first(owners)) {
    Affected* owner = account(id);
    if (owner == nullptr || !can_be_compensated(owner->facts)) continue;
    const std::string& own = owner->facts.terms->plan;
    if (is_named(has_plan && !own.empty() ? std::string_view{own} : plan)) victims.push_back(owner);
    has_owner = true;
    has_plan |= !own.empty();
  }
  if (Affected* key = account(owners.key); key != nullptr && !has_owner && is_named(plan)) {
    victims.push_back(key);
  }
  return victims;
}

void Survey::note_harm(const Victims& victims, Time time, std::string_view model,
                       std::string_view plan, const Harm& harm) {
  const std::string* model_name = named(model);
  const std::string* plan_name = named(plan);
  for (Affected* owner : victims) {
    if (owner->periods == nullptr) {
      owner->periods = &periods_for(*owner->facts.terms);
      if (!is_read_) listed_.push_back(owner);
    }
    owner->harm += harm;
    ++owner->changes;
    note_name(owner->models, model_name);
    note_name(owner->plans, plan_name);
  }
  if (listener_ && !victims.empty()) listener_(time, plan_name, harm, victims);
}

void Survey::add_entry(const Entry& entry) {
  if (!matches_any(incident_.models, entry.model)) return;
  const Victims victims = victims_among(entry.owners, entry.plan);
  note_harm(victims, entry.id.time, entry.model, entry.plan,
            {.requests = entry.requests,
             .failed = entry.outcome == Outcome::provider_error ? 1 : 0,
             .tokens = entry.usage.input + entry.usage.output,
             .cost = entry.cost});
  if (!refunds_) return;
  for (Affected* owner : victims) {
    const auto covers = covers_.find(owner->id);
    const Parts owed = covers == covers_.end() ? kAllParts : ~covered_parts(covers->second, entry);
    Piece& piece = piece_of(*owner, entry.model, entry.id.time, entry.id.time);
    piece.totals += only(owed, totals_for(owner->id, entry));
    for (const GrantPayment& payment : payments_from(owner->facts.terms->grants, owed, entry)) {
      add_payment(piece.paid, payment);
    }
  }
}

void Survey::add_refusals(const RefusalCount& refusals) {
  if (!is_harmful_refusal(refusals.cause)) return;
  if (!refusals.model.empty() && !matches_any(incident_.models, refusals.model)) return;
  Owners owners{.key = refusals.key, .customer = refusals.customer};
  if (const Affected* key = account(refusals.key)) {
    owners.user = key->facts.user;
    owners.team = key->facts.team;
  }
  std::string_view plan;
  for (const OwnerId id : narrowest_first(owners)) {
    const Affected* owner = account(id);
    if (plan.empty() && owner != nullptr) plan = owner->facts.terms->plan;
  }
  note_harm(victims_among(owners, plan), refusals.minute, refusals.model, plan,
            {.refused = refusals.count});
}

// An earlier compensation's entry may be dated before these periods, yet reverse use inside them.
void Survey::want_periods(const Affected& owner) {
  if (owner.periods->quotas.empty()) return;
  Window span = owner.periods->span;
  if (const auto covers = covers_.find(owner.id); covers != covers_.end()) {
    for (const Cover& cover : covers->second) {
      if (cover.admitted.end <= owner.periods->span.start) continue;
      span.start = std::min(span.start, bucket_of(cover.admitted.start));
    }
  }
  wanted_[owner.id] = span;
  for (const Grant& grant : owner.facts.terms->grants) {
    wanted_[grant.id] = span;
    by_grant_[grant.id] = by_id_[owner.id];
  }
}

void Survey::add_use(const UseRow& row) {
  if (const auto owner = by_grant_.find(row.owner); owner != by_grant_.end()) {
    Piece& piece = piece_of(*owner->second, row.model, row.bucket, row.last_admission);
    add_payment(piece.paid, {row.owner, row.totals.paid});
  } else {
    piece_of(*by_id_.at(row.owner), row.model, row.bucket, row.last_admission).totals += row.totals;
  }
}

Piece& Survey::piece_of(Affected& owner, std::string_view model, Time first, Time last) {
  ++owner.changes;
  const auto place_of = [](const Piece& piece) {
    return std::pair{std::string_view{*piece.model}, piece.stretch};
  };
  const std::pair place{model, owner.periods->stretch_of(first)};
  auto piece = std::ranges::lower_bound(owner.pieces, place, {}, place_of);
  if (piece == owner.pieces.end() || place_of(*piece) != place) {
    piece = owner.pieces.insert(piece, {.model = named(model), .stretch = place.second});
  }
  piece->first = std::min(piece->first, first);
  piece->last = std::max(piece->last, last);
  return *piece;
}

const Periods& Survey::periods_for(const Terms& terms) {
  for (std::size_t hash = hash_of_periods(terms);; ++hash) {
    std::unique_ptr<Periods>& periods = periods_[hash];
    if (!periods) periods = std::make_unique<Periods>(terms, incident_.range, now_);
    if (periods->fits(terms)) return *periods;
  }
}

}  // namespace weir::incidents
