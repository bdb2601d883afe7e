#pragma once

#include "diagnosis/follower.h"

namespace weir {

struct Question {
  Subject subject;
  Time from;  // Both on the edges of buckets.
  Time to;
};

struct Explanation {
  Breakdown breakdown;
  std::int64_t classified_through = 0;
  std::int64_t last_pending = 0;  // The subject's last entry after that; 0 if it has none.
};

// Adds up what is stored, what is `unstored`, and as pending whatever neither has reached.
Explanation read_explanation(Database& db, const Question& question,
                             const Follower::Unstored& unstored);

}  // namespace weir
