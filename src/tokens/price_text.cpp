#include "tokens/price_text.h"

#include <algorithm>

#include "tokens/price_sheet.h"

namespace weir {

std::optional<Price> read_price_text(std::string_view text) {
  Price price{.text = std::string{text}};
  for (const auto& names : pricing::kClasses) {
    const std::string label = std::string{names.in_ledger} + "=";
    std::optional<Attodollars> amount = price.*pricing::kClasses.at(names.total).member;
    if (text.starts_with(label)) {
      const std::size_t end = std::min(text.find(' '), text.size());
      amount = parse_decimal(text.substr(label.size(), end - label.size()), names.scale);
      text.remove_prefix(std::min(end + 1, text.size()));
    }
    if (!amount) return std::nullopt;
    price.*names.member = *amount;
  }
  return text.empty() ? std::optional{price} : std::nullopt;
}

}  // namespace weir
