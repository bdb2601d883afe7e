#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <array>
#include <atomic>
#include <list>
#include <memory>
#include <mutex>
#include <vector>

#include "accounts/caller.h"
#include "storage/store.h"

namespace weir::api {

// Tells the open usage feeds when to read their counters again. Thread-safe.
//
// It follows the ledger, so it hears of every node's charges and the path of a call knows nothing
// of it. Holds, edits and resets leave no entry, so it also wakes each feed in turn. It wakes only
// so many a second, and does nothing while no feed is open.
class Viewers : public std::enable_shared_from_this<Viewers> {
 public:
  // One open feed. It lives on the loop that made it.
  class Seat;

  // Fails if the key that is presented, or the node, has too many feeds open.
  Result<std::unique_ptr<Seat>> join(Store& store, OwnerId presented, OwnerId watched);

 private:
  enum Line : std::uint8_t { kKeyCharged, kOwnerCharged, kResting };
  struct Viewer;
  using Queue = std::list<std::shared_ptr<Viewer>>;

  Task<> follow_ledger(std::shared_ptr<Viewers> self, Store& store);
  Task<> take_turns(std::shared_ptr<Viewers> self);
  void note_charges(const absl::flat_hash_set<OwnerId>& owners);
  void wake(Line line, int most);
  void move_to(Line line, Viewer& viewer);
  void watch(Viewer& viewer, std::vector<OwnerId> owners);

  std::mutex mutex_;
  std::array<Queue, 3> lines_;
  absl::flat_hash_map<OwnerId, absl::flat_hash_set<Viewer*>> by_owner_;
  absl::flat_hash_map<OwnerId, int> open_by_key_;
  std::int64_t tick_ = 0;
  bool following_ = false;
  bool taking_turns_ = false;
};

class Viewers::Seat {
 public:
  Seat(std::shared_ptr<Viewers> viewers, std::shared_ptr<Viewer> viewer);
  Seat(const Seat&) = delete;
  Seat& operator=(const Seat&) = delete;
  ~Seat();

  // Asks to hear of charges to the parties that have limits, besides those to the key.
  void watch(const Parties& parties);
  // Whether the key has been charged since this was last asked.
  bool take_charge();
  Wakeup& wakeup();

 private:
  std::shared_ptr<Viewers> viewers_;
  std::shared_ptr<Viewer> viewer_;
};

}  // namespace weir::api
