#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/result.h"
#include "tokens/name_match.h"
#include "tokens/price_sheet.h"

// What weir uses of a genai-prices file.
namespace weir::pricing {

// Prices, and when they apply.
struct Offer {
  Time from = kEpoch;
  // The hours of each UTC day, which may run past midnight.
  Micros opens{0};
  Micros closes = std::chrono::days{1};
  std::string tier;  // Empty: standard.
  Rates rates;
};

struct ListedModel {
  NameMatch match;
  std::int64_t context_tokens = 0;
  Surcharges surcharges;
  std::vector<Offer> standard;  // The last that applies wins, else the first. Never empty.
  std::vector<Offer> variants;  // For each class, the first that applies wins.
};

struct ListedProvider {
  std::string id;
  std::vector<std::string> fallbacks;  // Providers whose models it also serves.
  std::vector<ListedModel> models;
};

// Reads a JSON array of providers.
Result<std::vector<ListedProvider>> read_providers(std::string_view json);

Schedule schedule_for(const ListedModel& model, bool with_tiers);

}  // namespace weir::pricing
