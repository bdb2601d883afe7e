#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "ledger/entry.h"
#include "limits/limit.h"

// Charges as compensation gives them back: in parts, and many to an entry.
namespace weir::incidents {

// A set of the things that a call is charged in. Stored by number.
using Parts = unsigned;
inline constexpr Parts kRequestsPart = 1;
inline constexpr Parts kInputPart = 2;
inline constexpr Parts kOutputPart = 4;
inline constexpr Parts kCostPart = 8;
inline constexpr Parts kAllParts = 15;

Parts parts_of(Unit unit);
inline bool includes(Parts parts, Unit unit) { return (parts & parts_of(unit)) == parts_of(unit); }
Totals only(Parts parts, Totals totals);

inline std::array<OwnerId, 4> narrowest_first(const Owners& owners) {
  return {owners.customer, owners.key, owners.user, owners.team};
}

// What an entry counts for one of its owners.
Totals totals_for(OwnerId owner, const Entry& entry);
// Those of the entry's payments that came from these grants, for these parts.
std::vector<GrantPayment> payments_from(std::span<const Grant> grants, Parts parts,
                                        const Entry& entry);
void add_payment(std::vector<GrantPayment>& payments, GrantPayment payment);

// One owner's charges for one model, in a stretch of time that none of its windows divides.
struct Piece {
  const std::string* model = nullptr;  // One address for each name.
  Time stretch;                        // Where the stretch starts.
  Time first = kNever;
  Time last = kEpoch;
  Totals totals;
  std::vector<GrantPayment> paid;
};

// Leaves `piece` with nothing negative, and gives what it took away.
Piece take_negative(Piece& piece);

// A reverse entry is dated at the first of the charges that it sums, so an early piece can be
// negative. This sets it against the later ones. Pieces come by model, then by time.
std::vector<Piece> netted(std::vector<Piece> pieces);

// Names the charges that a receipt gave back.
struct Cover {
  std::int64_t through = 0;  // The ledger's last sequence at the time.
  Window admitted;
  Parts parts = 0;
  std::vector<std::string> models;  // Patterns. Empty: all.
  std::vector<std::string> plans;   // Empty: all.
};

bool matches_any(std::span<const std::string> patterns, std::string_view model);

// The parts that were given back of the entry's call, or of the call that it amends.
Parts covered_parts(std::span<const Cover> covers, const Entry& entry);

std::string covers_text(std::span<const Cover> covers);
void read_covers(std::string_view text, std::vector<Cover>& out);

}  // namespace weir::incidents
