#include <charconv>
#include <optional>
#include <span>
#include <utility>

#include "tokens/price_sheet.h"

namespace weir {
namespace {

using namespace pricing;

constexpr std::array<std::string_view, 1> kFlexNames{"flex"};

// What a name such as "input_cost_per_token_above_200k_tokens_priority" sets.
struct Field {
  TokenClass token_class = kInput;
  std::int64_t above = kBase;
  std::span<const std::string_view> tiers;  // Empty: the standard price.
};

bool consume(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

std::optional<Field> parse_suffixes(TokenClass token_class, std::string_view rest) {
  Field field{.token_class = token_class};
  if (consume(rest, "_above_")) {
    std::uint32_t thousands = 0;
    const auto [end, error] = std::from_chars(rest.begin(), rest.end(), thousands);
    rest = {end, rest.end()};
    if (error != std::errc{} || !consume(rest, "k_tokens")) return std::nullopt;
    field.above = std::int64_t{thousands} * 1000;
  }
  if (consume(rest, "_priority")) {
    field.tiers = kPriorityNames;
  } else if (consume(rest, "_flex")) {
    field.tiers = kFlexNames;
  }
  return rest.empty() ? std::optional{field} : std::nullopt;
}

std::optional<Field> parse_field(std::string_view name) {
  for (const auto& names : kClasses) {
    // One class's name can be the start of another's.
    std::string_view rest = name;
    if (!consume(rest, names.in_config)) continue;
    if (const auto field = parse_suffixes(names.id, rest)) return field;
  }
  return std::nullopt;
}

bool is_replaced(TokenClass id, const PriceOverrides& overrides) {
  for (; !overrides.contains(kClasses[id].in_config); id = kClasses[id].total) {
    if (id == kClasses[id].total) return false;
  }
  return true;
}

// A base price in the config is the whole price: nothing listed for it or its parts remains.
void drop_replaced(Sheet& sheet, const PriceOverrides& overrides) {
  for (const auto& names : kClasses) {
    if (is_replaced(names.id, overrides)) {
      sheet.standard[names.id].clear();
      for (auto& tier : sheet.tiers) tier.second[names.id].clear();
    }
  }
}

void set_price(Sheet& sheet, const Field& field, Attodollars price) {
  if (field.tiers.empty()) sheet.standard[field.token_class][field.above] = price;
  for (const std::string_view tier : field.tiers) {
    sheet.tiers[std::string{tier}][field.token_class][field.above] = price;
  }
}

}  // namespace

bool is_price_field(std::string_view name) { return parse_field(name).has_value(); }

std::shared_ptr<const Tariff> override_tariff(std::shared_ptr<const Tariff> listed,
                                              const PriceOverrides& overrides) {
  if (overrides.empty()) return listed;
  Schedule schedule = listed ? schedule_of(*listed) : Schedule{.sheets{Sheet{}}};
  for (Sheet& sheet : schedule.sheets) {
    drop_replaced(sheet, overrides);
    for (const auto& [name, price] : overrides) {
      if (const auto field = parse_field(name)) set_price(sheet, *field, price);
    }
  }
  for (const auto& [name, factor] : overrides) {
    if (name == kFastFactorField) schedule.surcharges.fast = factor;
    if (name == kUsOnlyFactorField) schedule.surcharges.us_only = factor;
  }
  return make_tariff(std::move(schedule));
}

}  // namespace weir
