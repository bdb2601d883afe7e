#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/protocol.h"
#include "core/request_id.h"
#include "core/units.h"
#include "ledger/totals.h"

namespace weir {

// Stored by number: add to the end only.
enum class Outcome : std::uint8_t {
  success,
  provider_error,  // Charges nothing.
  caller_left,     // Charges what was seen.
  refund,          // Takes back an earlier entry, so its amounts are negative.
  correction,      // The difference between what was charged and what should have been.
  compensation,    // Gives one owner back some of its quota, after an incident.
  imported,        // What one owner had spent at another gateway.
};
// Whether it counts for one owner alone, and so not for the gateway.
constexpr bool is_one_owners(Outcome outcome) { return outcome >= Outcome::compensation; }
// Whether it stands for a call, rather than changing what earlier calls were charged.
constexpr bool is_call(Outcome outcome) { return outcome < Outcome::refund; }
std::string_view name_of(Outcome outcome);

// Whose limits a call counts against, besides the gateway's.
struct Owners {
  OwnerId key = kNobody;  // The master key has none.
  OwnerId user = kNobody;
  OwnerId team = kNobody;
  OwnerId customer = kNobody;

  bool operator==(const Owners&) const = default;
};

struct GrantPayment {
  OwnerId grant = kNobody;
  std::int64_t amount = 0;  // In the grant's unit.
};

// Cached tokens that one owner's token limits leave out.
struct Discount {
  OwnerId owner = kNobody;
  std::int64_t tokens = 0;
};

// The id under which a session's use is summed, for an owner that has a quota on each session.
struct SessionTally {
  OwnerId owner = kNobody;
  OwnerId id = kNobody;
};

// One line of the ledger. Lines are never changed.
struct Entry {
  std::int64_t sequence = 0;  // Commit order, set by the ledger.
  RequestId id;               // id.time is the admission time, whose windows the charge falls in.
  Micros duration{0};
  Owners owners;
  std::string customer;  // As the caller named it, registered or not.
  std::string plan;
  std::string session;
  std::string agent;        // A sub-agent within the session.
  std::string model;        // The name that the caller used.
  std::string deployment;   // Empty for a call reported through the metering API.
  std::string provider_id;  // The provider's id for its response, or the metering request_id.
  Protocol protocol = Protocol::chat;
  Outcome outcome = Outcome::success;
  bool estimated = false;     // The provider reported no usage, so weir counted.
  std::int64_t requests = 0;  // What counts against a requests quota.
  TokenUsage usage;
  std::string price;  // Price::text. Empty: none known.
  Nanodollars cost = 0;
  Nanodollars operator_cost = 0;  // What a failed call is likely to have cost the operator.
  std::vector<GrantPayment> grants;
  std::vector<Discount> discounts;
  std::vector<SessionTally> tallies;
  std::int64_t amends = 0;  // The sequence of the entry that this one refunds or corrects.
  std::string reason;       // Why a correction or compensation was made.
  std::string shape;        // Keyed hashes and counts of the request, for diagnosis. Never text.

  [[nodiscard]] Totals totals() const;  // With no discount.
  [[nodiscard]] std::int64_t discount_for(OwnerId owner) const;
  // The entry that takes this one back, in the same windows.
  [[nodiscard]] Entry refund() const;
};

}  // namespace weir
