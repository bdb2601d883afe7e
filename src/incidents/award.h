#pragma once

#include <optional>
#include <string>
#include <vector>

#include "incidents/charges.h"
#include "incidents/compensation.h"

namespace weir::incidents {

// Why an owner gets nothing. Stored by number: add to the end only.
enum class Nothing : std::uint8_t { something, no_use, no_quota, no_expiry, too_new, deleted };
json::value reason_json(Nothing nothing);

// One line of a receipt.
struct AwardItem {
  enum class Kind : std::uint8_t { returned, grant, extension };

  Kind kind = Kind::returned;
  Unit unit = Unit::tokens;
  std::optional<Period> per;  // Empty for a grant on every period.
  std::vector<std::string> models;
  std::int64_t amount = 0;  // In days for an extension.
  Time expires = kNever;
  double days_of_use = 0;
};

// What one owner gets.
struct Award {
  Strategy strategy = Strategy::refund;
  Nothing nothing = Nothing::something;
  std::vector<AwardItem> items;
  std::vector<Piece> reversals;
  std::vector<Cover> covers;

  // In each unit, the most that it adds to any one quota.
  [[nodiscard]] Amounts worth() const;
};

json::array items_json(const std::vector<AwardItem>& items);
// From items_json, which is how receipts keep them.
std::string summary_of(const json::array& items);

}  // namespace weir::incidents
