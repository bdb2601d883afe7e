#pragma once

#include <memory>
#include <mutex>

#include "diagnosis/batch.h"

namespace weir {

// Reads the ledger from where the stored breakdowns end, and holds what is not stored yet. All of
// it can be rebuilt from the database. Thread-safe.
//
// A call that takes a Database must be the first to read from it, so that its snapshot is no older
// than the last call's.
class Follower {
 public:
  // What of one subject is not known to be stored.
  struct Unstored {
    struct Part {
      Time bucket;
      std::int64_t through = 0;
      Breakdown breakdown;
    };
    std::vector<Part> parts;
    std::int64_t through = 0;  // The last entry that has been classified.
  };

  Follower();
  ~Follower();

  // Classifies what is new, or the next stretch of it. True if there may be more.
  bool advance(Database& db);
  Unstored advance_for(Database& db, std::int64_t subject, Time from, Time to);
  // The batch to store next, if it is full or has at most this many breakdowns. It is given again
  // until advance() finds it stored.
  std::shared_ptr<const Batch> seal(std::size_t size_max);
  // Frees the memory, on a node that does not lead.
  void forget();

 private:
  struct State;

  bool advance_locked(Database& db);

  std::mutex mutex_;
  std::unique_ptr<State> state_;
};

}  // namespace weir
