#include "diagnosis/cost_split.h"

#include <charconv>

namespace weir {
namespace {

constexpr std::size_t kPricesMax = 4096;

double rate_in(std::string_view spaced_price, std::string_view label, double otherwise) {
  const std::size_t at = spaced_price.find(label);
  if (at == std::string_view::npos) return otherwise;
  std::from_chars(spaced_price.data() + at + label.size(),
                  spaced_price.data() + spaced_price.size(), otherwise);
  return otherwise;
}

// As in Price::text.
TokenCosts read_rates(std::string_view price) {
  const std::string spaced = std::string{" "}.append(price);
  const double input = rate_in(spaced, " input=", 1);
  return {input, rate_in(spaced, " cached=", input), rate_in(spaced, " output=", 1)};
}

}  // namespace

TokenCosts CostSplitter::split(const Charge& charge) {
  if (prices_.size() >= kPricesMax) prices_.clear();
  const auto [found, is_new] =
      prices_.try_emplace(absl::string_view{charge.price.data(), charge.price.size()});
  if (is_new) found->second = read_rates(charge.price);
  const TokenCosts& rates = found->second;
  const double weight = rates.uncached * static_cast<double>(charge.input - charge.cached) +
                        rates.cached * static_cast<double>(charge.cached) +
                        rates.output * static_cast<double>(charge.output);
  if (weight <= 0) return {};
  const double scale = static_cast<double>(charge.cost) / weight;
  return {rates.uncached * scale, rates.cached * scale, rates.output * scale};
}

}  // namespace weir
