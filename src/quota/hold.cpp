#include "quota/hold.h"

#include "quota/bookkeeper.h"

namespace weir {

Hold::~Hold() { bookkeeper_.release(claims); }

std::int64_t Hold::cached_discount() const {
  std::int64_t most = 0;
  for (const Claim& claim : claims) most = std::max(most, claim.discount);
  return most;
}

}  // namespace weir
