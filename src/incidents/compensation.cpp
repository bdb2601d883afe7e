#include "incidents/compensation.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "limits/limit_json.h"

namespace weir::incidents {
namespace {

constexpr std::array<std::string_view, 5> kStrategyNames{"reset", "proportional", "extension",
                                                         "refund", "combined"};
constexpr std::int64_t kExtensionDaysMax = 366;
constexpr int kPercentDigits = 2;

std::string_view amount_name(std::size_t index) {
  return index == Amounts::kDays ? "days" : kUnitNames.at(index);
}

bool takes_percent(Strategy strategy) {
  return strategy == Strategy::proportional || strategy == Strategy::combined;
}

Result<std::int64_t> read_percent(const json::value& value, std::string_view field) {
  const std::string text = value.is_string() ? std::string{value.get_string()} : json_text(value);
  const std::optional<std::int64_t> share = parse_decimal(text, kPercentDigits);
  if (share && *share > 0 && *share <= Compensation::kWhole) return *share;
  return invalid(field, "must be above 0 and at most 100, with up to two decimals");
}

Result<Amounts> read_ceiling(const json::value& value, std::string_view field) {
  if (!value.is_object()) return invalid(field, R"(must be an object, such as {"usd": 500})");
  Fields fields{value.get_object(), fmt::format("{}.", field)};
  Amounts ceiling;
  for (std::size_t i = 0; i < ceiling.of.size(); ++i) {
    const json::value* given = fields.value(amount_name(i));
    if (given == nullptr) continue;
    const Result<std::int64_t> amount =
        read_amount(*given, static_cast<Unit>(i), fmt::format("{}.{}", field, amount_name(i)));
    if (!amount) return amount.error();
    if (*amount == 0) fields.fail(amount_name(i), "must be above 0");
    ceiling.of.at(i) = *amount;
  }
  if (const Result<> checked = fields.check(); !checked) return checked.error();
  return ceiling;
}

}  // namespace

std::string_view name_of(Strategy strategy) {
  return kStrategyNames.at(static_cast<std::size_t>(strategy));
}

Amounts& Amounts::operator+=(const Amounts& other) {
  constexpr std::int64_t kMost = std::numeric_limits<std::int64_t>::max() / 2;
  for (std::size_t i = 0; i < of.size(); ++i) of.at(i) = std::min(kMost, of.at(i) + other.of.at(i));
  return *this;
}

json::object Amounts::as_json() const {
  json::object object;
  for (std::size_t i = 0; i < of.size(); ++i) {
    if (of.at(i) != 0) object[amount_name(i)] = amount_json(of.at(i), static_cast<Unit>(i));
  }
  return object;
}

std::int64_t Compensation::share_of(std::int64_t amount) const {
  return static_cast<std::int64_t>(__int128{amount} * share / kWhole);
}

Time Compensation::grant_expiry(Time now) const {
  const json::object object{{"in", expires_in}};
  const Time expiry = Fields{object}.time_after("in", now).value_or(now);
  return std::chrono::ceil<std::chrono::seconds>(expiry);
}

Result<> Compensation::check_ceiling(const Amounts& total) const {
  for (std::size_t i = 0; i < total.of.size(); ++i) {
    if (ceiling.of.at(i) == 0 || total.of.at(i) <= ceiling.of.at(i)) continue;
    const auto text = [i](const Amounts& amounts) {
      return json_text(amount_json(amounts.of.at(i), static_cast<Unit>(i)));
    };
    return Error{Cause::conflict,
                 fmt::format("The compensation comes to {} {}, above its ceiling of {}; raise the "
                             "ceiling or give less",
                             text(total), amount_name(i), text(ceiling)),
                 "compensation.ceiling"};
  }
  return {};
}

json::object Compensation::as_json() const {
  json::object object{{"strategy", name_of(strategy)}};
  if (takes_percent(strategy)) {
    object["percent"] = parse_json(format_decimal(share, kPercentDigits)).value();
  }
  if (strategy == Strategy::extension) object["days"] = days;
  object["expires_in"] = expires_in;
  if (json::object most = ceiling.as_json(); !most.empty()) object["ceiling"] = std::move(most);
  return object;
}

Compensation read_strategy(Fields& fields) {
  fields.require({"strategy"});
  const std::string_view name =
      fields.choice("strategy", {"reset", "proportional", "extension", "refund", "combined"});
  Compensation made{
      .share = fields.read("percent", read_percent).value_or(0),
      .days = static_cast<std::int32_t>(fields.integer("days", 1, kExtensionDaysMax).value_or(0))};
  if (name.empty()) return made;
  made.strategy =
      static_cast<Strategy>(std::ranges::find(kStrategyNames, name) - kStrategyNames.begin());
  for (const auto& [field, is_needed] : {std::pair{"percent", takes_percent(made.strategy)},
                                         {"days", made.strategy == Strategy::extension}}) {
    if (is_needed) {
      fields.require({field});
    } else if (fields.value(field) != nullptr) {
      fields.fail(field, fmt::format("does not go with the strategy {}", name));
    }
  }
  return made;
}

Result<Compensation> read_compensation(const json::value& value, std::string_view field) {
  if (!value.is_object()) {
    return invalid(field, R"(must be an object, such as {"strategy": "refund"})");
  }
  Fields fields{value.get_object(), fmt::format("{}.", field)};
  Compensation made = read_strategy(fields);
  if (const auto expiry = fields.time_after("expires_in", kEpoch)) {
    if (*expiry == kEpoch) fields.fail("expires_in", "must be above 0");
    made.expires_in = fields.text("expires_in");
  }
  made.ceiling = fields.read("ceiling", read_ceiling).value_or(Amounts{});
  if (const Result<> checked = fields.check(); !checked) return checked.error();
  return made;
}

}  // namespace weir::incidents
