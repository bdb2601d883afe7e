#include "incidents/award.h"

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "limits/limit_json.h"

namespace weir::incidents {
namespace {

json::object item_json(const AwardItem& item) {
  if (item.kind == AwardItem::Kind::extension) {
    return {
        {"kind", "extension"}, {"days", item.amount}, {"expires_at", format_time(item.expires)}};
  }
  const bool is_grant = item.kind == AwardItem::Kind::grant;
  json::object object{{"kind", is_grant ? "grant" : "returned"},
                      {"unit", name_of(item.unit)},
                      {"per", text_or_null(item.per ? item.per->text() : "")},
                      {"models", json::array(item.models.begin(), item.models.end())},
                      {"amount", amount_json(item.amount, item.unit)}};
  if (item.days_of_use > 0) object["days_of_use"] = std::round(item.days_of_use * 100) / 100;
  if (is_grant) object["expires_at"] = format_time(item.expires);
  return object;
}

std::string days_text(const json::value& days) {
  const std::string number = json_text(days);
  return number + (days.to_number<double>() == 1 ? " day" : " days");
}

std::string item_amount_text(const json::object& item) {
  const Unit unit = read_unit(item.at("unit"), "unit").value();
  const std::int64_t amount = read_amount(item.at("amount"), unit, "amount").value();
  if (unit == Unit::usd) return "$" + format_dollars(amount);
  std::string words = fmt::format("{} {}", amount, name_of(unit));
  std::ranges::replace(words, '_', ' ');
  if (amount == 1) words.pop_back();
  return words;
}

std::string item_text(const json::object& item) {
  const std::string_view kind = text_in(item, "kind");
  const std::string_view until = text_in(item, "expires_at");
  if (kind == "extension") {
    return fmt::format("Subscription extended by {}, until {}", days_text(item.at("days")), until);
  }
  std::string text = item_amount_text(item) + (kind == "grant" ? " granted" : " returned");
  if (const std::string_view per = text_in(item, "per"); !per.empty()) {
    text += per == "total" ? " to the total quota" : fmt::format(" to the quota per {}", per);
  }
  std::string_view joint = " for ";
  for (const json::value& model : item.at("models").as_array()) {
    text.append(std::exchange(joint, ", ")).append(model.as_string());
  }
  if (const json::value* days = item.if_contains("days_of_use")) {
    text += fmt::format(" ({} of use)", days_text(*days));
  }
  return until.empty() ? text : fmt::format("{}, until {}", text, until);
}

}  // namespace

json::value reason_json(Nothing nothing) {
  constexpr std::array<std::string_view, 6> kNames{"",          "no_use",  "no_quota",
                                                   "no_expiry", "too_new", "deleted"};
  return text_or_null(kNames.at(static_cast<std::size_t>(nothing)));
}

Amounts Award::worth() const {
  Amounts worth;
  for (const AwardItem& item : items) {
    if (item.kind == AwardItem::Kind::extension) {
      worth.of[Amounts::kDays] = item.amount;
      continue;
    }
    std::int64_t on_quota = 0;
    for (const AwardItem& other : items) {
      if (other.unit == item.unit && other.per == item.per && other.models == item.models) {
        on_quota += other.amount;
      }
    }
    worth[item.unit] = std::max(worth[item.unit], on_quota);
  }
  return worth;
}

json::array items_json(const std::vector<AwardItem>& items) {
  json::array list;
  for (const AwardItem& item : items) list.push_back(item_json(item));
  return list;
}

std::string summary_of(const json::array& items) {
  return absl::StrJoin(items, "; ", [](std::string* out, const json::value& item) {
    out->append(item_text(item.as_object()));
  });
}

}  // namespace weir::incidents
