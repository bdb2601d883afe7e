#include "incidents/strategies.h"

#include <algorithm>
#include <tuple>

#include "quota/claims.h"

namespace weir::incidents {
namespace {

constexpr Period kOneDay{Period::Kind::days, 1};
constexpr Period kOneMonth{Period::Kind::months, 1};

using Quotas = std::vector<const Periods::Quota*>;

// Those that cover a model that it called in the incident.
Quotas affected_quotas(const Affected& owner) {
  Quotas quotas;
  for (const Periods::Quota& quota : owner.periods->quotas) {
    const auto is_covered = [&](const std::string* model) {
      return model->empty() || quota.limit.covers(*model);
    };
    if (std::ranges::any_of(owner.models, is_covered)) quotas.push_back(&quota);
  }
  return quotas;
}

bool count_the_same(const Limit& a, const Limit& b) {
  return a.unit == b.unit && a.models == b.models;
}

// Of the quotas that count what `limit` does, the monthly one or else the longest.
const Limit* yardstick_for(const Limit& limit, const Quotas& quotas) {
  const auto rank = [](const Limit& one) {
    return std::tuple{one.per == kOneMonth, one.per.length(), one.mode == Mode::hard};
  };
  const Limit* best = nullptr;
  for (const Periods::Quota* quota : quotas) {
    const Limit& other = quota->limit;
    if (!count_the_same(limit, other) || other.per.kind == Period::Kind::total) continue;
    if (best == nullptr || rank(other) > rank(*best)) best = &other;
  }
  return best;
}

std::int64_t months_worth(const Limit& limit) {
  const __int128 amount =
      __int128{limit.limit} * kOneMonth.length().count() / limit.per.length().count();
  return static_cast<std::int64_t>(std::min<__int128>(amount, kAmountMax));
}

double days_worth(std::int64_t amount, const Limit& yardstick, const Quotas& quotas) {
  for (const Periods::Quota* quota : quotas) {
    const Limit& limit = quota->limit;
    if (count_the_same(limit, yardstick) && limit.per == kOneDay && limit.limit > 0) {
      return static_cast<double>(amount) / static_cast<double>(limit.limit);
    }
  }
  return static_cast<double>(amount) / static_cast<double>(months_worth(yardstick)) *
         static_cast<double>(kOneMonth.length() / kOneDay.length());
}

// A hard and a soft quota on the same thing share an item, as they would share a grant.
void add_item(std::vector<AwardItem>& items, AwardItem item) {
  if (item.amount <= 0) return;
  item.amount = std::min(item.amount, kAmountMax);
  const auto twin = std::ranges::find_if(items, [&](const AwardItem& other) {
    return std::tie(other.kind, other.unit, other.per, other.models) ==
           std::tie(item.kind, item.unit, item.per, item.models);
  });
  if (twin == items.end()) {
    items.push_back(std::move(item));
  } else {
    twin->amount = std::max(twin->amount, item.amount);
  }
}

// What one quota gets out of the pieces that are reversed.
struct QuotaShare {
  const Periods::Quota* quota;
  std::int64_t returned = 0;
  std::int64_t rolled_over = 0;

  // For the piece at hand.
  bool takes_piece = false;
  std::int64_t own_part = 0;  // What does not go back to a grant.
};

// A grant gets back what it paid only while it can still be used. Otherwise its payment stands, and
// the owner has the room instead.
void repay_grants(Piece& piece, std::span<QuotaShare> shares, const Terms& terms, Time now) {
  for (GrantPayment& payment : piece.paid) {
    const auto grant = std::ranges::find(terms.grants, payment.grant, &Grant::id);
    if (grant == terms.grants.end() || grant->expires <= now) {
      payment.amount = 0;
      continue;
    }
    payment.amount = std::min(payment.amount, measure(grant->unit, piece.totals));
    for (const QuotaShare& share : shares) {
      if (grant->extends(share.quota->limit)) {
        payment.amount = std::max<std::int64_t>(0, std::min(payment.amount, share.own_part));
      }
    }
    for (QuotaShare& share : shares) {
      if (grant->extends(share.quota->limit)) share.own_part -= payment.amount;
    }
  }
  std::erase_if(piece.paid, [](const GrantPayment& payment) { return payment.amount <= 0; });
}

// Cuts the piece down to what the strategy reverses, and adds that to each quota's share.
void share_out(Piece& piece, std::span<QuotaShare> shares, const Affected& owner, bool is_refund,
               Time now) {
  Parts parts = is_refund ? kAllParts : 0;
  for (QuotaShare& share : shares) {
    const auto& [limit, affected] = *share.quota;
    share.takes_piece = limit.covers(*piece.model) && (is_refund || affected.contains(piece.first));
    if (share.takes_piece) parts |= parts_of(limit.unit);
  }
  piece.totals = only(parts, piece.totals);
  for (QuotaShare& share : shares) share.own_part = measure(share.quota->limit.unit, piece.totals);
  repay_grants(piece, shares, *owner.facts.terms, now);
  for (QuotaShare& share : shares) {
    if (!share.takes_piece) continue;
    const Limit& limit = share.quota->limit;
    const std::int64_t lost = owner.periods->still_counts(piece, limit, now) ? 0 : share.own_part;
    share.returned += measure(limit.unit, piece.totals) - lost;
    if (limit.is_window()) share.rolled_over += lost;  // A bucket has refilled instead.
  }
}

}  // namespace

Assessor::Assessor(const Incident& incident, const Directory& directory, std::int64_t through,
                   Time now)
    : incident_{incident},
      compensation_{incident.compensation.value_or(Compensation{})},
      directory_{directory},
      through_{through},
      now_{now},
      grant_expiry_{compensation_.grant_expiry(now)} {}

Award Assessor::award_for(const Affected& owner) const {
  const Strategy strategy = compensation_.strategy;
  if (owner.id > incident_.last_account) return {strategy, Nothing::too_new};
  if (owner.facts.deleted) return {strategy, Nothing::deleted};
  if (strategy == Strategy::extension) return extend(owner);
  const Quotas quotas = affected_quotas(owner);
  if (quotas.empty()) return {strategy, Nothing::no_quota};
  if (strategy == Strategy::proportional) return grant_share(quotas);
  if (strategy != Strategy::combined) return reverse(owner, quotas, strategy);
  if (!used_more_than_share(owner, quotas)) {
    if (Award share = grant_share(quotas); !share.items.empty()) return share;
  }
  Award reset = reverse(owner, quotas, Strategy::reset);
  return reset.items.empty() ? grant_share(quotas) : reset;
}

Award Assessor::reverse(const Affected& owner, const Quotas& quotas, Strategy strategy) const {
  std::vector<QuotaShare> shares;
  for (const Periods::Quota* quota : quotas) shares.push_back({quota});
  Award award{.strategy = strategy, .reversals = netted(owner.pieces)};
  for (Piece& piece : award.reversals) {
    share_out(piece, shares, owner, strategy == Strategy::refund, now_);
  }
  std::erase_if(award.reversals, [](const Piece& piece) { return piece.totals == Totals{}; });
  for (const QuotaShare& share : shares) {
    using enum AwardItem::Kind;
    const Limit& limit = share.quota->limit;
    add_item(award.items, {returned, limit.unit, limit.per, limit.models, share.returned});
    add_item(award.items,
             {grant, limit.unit, limit.per, limit.models, share.rolled_over, grant_expiry_});
  }
  if (award.items.empty()) return {strategy, Nothing::no_use};
  award.covers = covers_of(owner, quotas, strategy);
  return award;
}

std::vector<Cover> Assessor::covers_of(const Affected& owner, const Quotas& quotas,
                                       Strategy strategy) const {
  std::vector<Cover> covers;
  if (strategy == Strategy::refund) {
    covers.push_back({through_, incident_.range, kAllParts, incident_.models});
    if (incident_.plans.empty()) return covers;
    for (const std::string* plan : owner.plans) covers.back().plans.push_back(*plan);
    return covers;
  }
  for (const Periods::Quota* quota : quotas) {
    covers.push_back({through_, quota->affected, parts_of(quota->limit.unit), quota->limit.models});
  }
  return covers;
}

// One grant for each thing that is counted, on every period, so that no shorter quota blocks it.
Award Assessor::grant_share(const Quotas& quotas) const {
  Award award{.strategy = Strategy::proportional};
  for (const Periods::Quota* quota : quotas) {
    const Limit& limit = quota->limit;
    const Limit* yardstick = yardstick_for(limit, quotas);
    if (!limit.is_window() || yardstick == nullptr) continue;
    const std::int64_t amount = compensation_.share_of(months_worth(*yardstick));
    if (amount == 0) continue;
    add_item(award.items, {AwardItem::Kind::grant, limit.unit, std::nullopt, limit.models, amount,
                           grant_expiry_, days_worth(amount, *yardstick, quotas)});
  }
  if (award.items.empty()) award.nothing = Nothing::no_quota;
  return award;
}

// A daily quota in tokens says nothing of the month if there is a monthly one in dollars.
bool Assessor::used_more_than_share(const Affected& owner, const Quotas& quotas) const {
  const auto is_monthly = [](const Periods::Quota* quota) { return quota->limit.per == kOneMonth; };
  const bool has_monthly = std::ranges::any_of(quotas, is_monthly);
  for (const Periods::Quota* quota : quotas) {
    const Limit& limit = quota->limit;
    if (yardstick_for(limit, quotas) != &limit || (has_monthly && !is_monthly(quota))) continue;
    for (const Window& month : owner.periods->months) {
      Totals used;
      for (const Piece& piece : owner.pieces) {
        if (month.contains(piece.first) && limit.covers(*piece.model)) used += piece.totals;
      }
      if (measure(limit.unit, used) > compensation_.share_of(months_worth(limit))) return true;
    }
  }
  return false;
}

// Extending a subscription that has no end would give it one.
Award Assessor::extend(const Affected& owner) const {
  json::object fields = stored_object(owner.facts.subscription);
  directory_.apply_due_changes(fields, now_);
  if (!fields.contains("plan_expires_at")) return {Strategy::extension, Nothing::no_expiry};
  const Subscription subscription = directory_.subscription_at(fields, kEpoch);
  const Time expires = subscription.calendar.add(std::max(now_, subscription.expires),
                                                 {Period::Kind::days, compensation_.days});
  return {
      .strategy = Strategy::extension,
      .items = {
          {.kind = AwardItem::Kind::extension, .amount = compensation_.days, .expires = expires}}};
}

}  // namespace weir::incidents
