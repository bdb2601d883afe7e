#include "incidents/charges.h"

#include <algorithm>

#include "core/json.h"

namespace weir::incidents {
namespace {

Parts negative_parts(const Totals& totals) {
  return (totals.requests < 0 ? kRequestsPart : 0) | (totals.input < 0 ? kInputPart : 0) |
         (totals.output < 0 ? kOutputPart : 0) | (totals.cost < 0 ? kCostPart : 0);
}

std::vector<std::string> texts_of(const json::value& list) {
  std::vector<std::string> texts;
  for (const json::value& text : list.as_array()) texts.emplace_back(text.as_string());
  return texts;
}

}  // namespace

Parts parts_of(Unit unit) {
  constexpr std::array<Parts, kUnitNames.size()> kParts{
      kRequestsPart, kInputPart | kOutputPart, kInputPart, kOutputPart, kCostPart, 0};
  return kParts.at(static_cast<std::size_t>(unit));
}

Totals only(Parts parts, Totals totals) {
  if ((parts & kRequestsPart) == 0) totals.requests = 0;
  if ((parts & kInputPart) == 0) totals.input = totals.cached = totals.discount = 0;
  if ((parts & kOutputPart) == 0) totals.output = totals.reasoning = 0;
  if ((parts & kCostPart) == 0) totals.cost = 0;
  return totals;
}

Totals totals_for(OwnerId owner, const Entry& entry) {
  Totals totals = entry.totals();
  totals.discount = entry.discount_for(owner);
  return totals;
}

std::vector<GrantPayment> payments_from(std::span<const Grant> grants, Parts parts,
                                        const Entry& entry) {
  std::vector<GrantPayment> payments;
  for (const GrantPayment& payment : entry.grants) {
    const auto grant = std::ranges::find(grants, payment.grant, &Grant::id);
    if (grant != grants.end() && includes(parts, grant->unit)) payments.push_back(payment);
  }
  return payments;
}

void add_payment(std::vector<GrantPayment>& payments, GrantPayment payment) {
  const auto found = std::ranges::find(payments, payment.grant, &GrantPayment::grant);
  if (found == payments.end()) {
    payments.push_back(payment);
  } else {
    found->amount += payment.amount;
  }
}

Piece take_negative(Piece& piece) {
  const Parts negative = negative_parts(piece.totals);
  Piece taken{.model = piece.model, .first = piece.first, .totals = only(negative, piece.totals)};
  piece.totals = only(~negative, piece.totals);
  for (GrantPayment& payment : piece.paid) {
    if (payment.amount < 0) taken.paid.push_back({payment.grant, std::exchange(payment.amount, 0)});
  }
  std::erase_if(piece.paid, [](const GrantPayment& payment) { return payment.amount == 0; });
  return taken;
}

std::vector<Piece> netted(std::vector<Piece> pieces) {
  Piece credit;
  for (Piece& piece : pieces) {
    if (piece.model == credit.model) {
      piece.totals += credit.totals;
      for (const GrantPayment& payment : credit.paid) add_payment(piece.paid, payment);
    }
    credit = take_negative(piece);
  }
  return pieces;
}

bool matches_any(std::span<const std::string> patterns, std::string_view model) {
  return patterns.empty() || std::ranges::any_of(patterns, [model](const std::string& pattern) {
           return matches_pattern(pattern, model);
         });
}

Parts covered_parts(std::span<const Cover> covers, const Entry& entry) {
  const std::int64_t call = entry.amends != 0 ? entry.amends : entry.sequence;
  Parts parts = 0;
  for (const Cover& cover : covers) {
    if (call <= cover.through && cover.admitted.contains(entry.id.time) &&
        matches_any(cover.models, entry.model) &&
        (cover.plans.empty() || std::ranges::count(cover.plans, entry.plan) > 0)) {
      parts |= cover.parts;
    }
  }
  return parts;
}

std::string covers_text(std::span<const Cover> covers) {
  json::array list;
  for (const auto& [through, admitted, parts, models, plans] : covers) {
    list.push_back(json::array{
        through, admitted.start.time_since_epoch().count(), admitted.end.time_since_epoch().count(),
        parts, json::array(models.begin(), models.end()), json::array(plans.begin(), plans.end())});
  }
  return json_text(std::move(list));
}

void read_covers(std::string_view text, std::vector<Cover>& out) {
  const json::value list = parse_json(text).value();
  for (const json::value& value : list.as_array()) {
    const json::array& cover = value.as_array();
    const auto time = [&](std::size_t index) { return Time{Micros{cover.at(index).as_int64()}}; };
    out.push_back({cover.at(0).as_int64(),
                   {time(1), time(2)},
                   cover.at(3).to_number<Parts>(),
                   texts_of(cover.at(4)),
                   texts_of(cover.at(5))});
  }
}

}  // namespace weir::incidents
