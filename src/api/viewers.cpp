#include "api/viewers.h"

#include <fmt/core.h>

#include "http/resources.h"

namespace weir::api {
namespace {

constexpr int kFeedsPerKeyMax = 100;
// Well below where load is shed, so that viewers cannot crowd out calls.
constexpr int kFeedDescriptorsPercent = 50;

constexpr Micros kViewerTick = std::chrono::milliseconds{20};
constexpr int kRestTicks = 10;
constexpr int kKeyWakesPerTick = 64;
constexpr int kOwnerWakesPerTick = 16;
constexpr int kTurnsPerTick = 16;
// Of a longer run of new entries only the last are read. The feeds' turns make up for the rest.
constexpr std::int64_t kEntriesPerTick = 2000;

struct Charges {
  std::int64_t through = 0;
  absl::flat_hash_set<OwnerId> owners;
};

Charges charges_after(Database& db, std::int64_t sequence) {
  Rows rows = db.query(
      "SELECT sequence, key_id, user_id, team_id, customer_id FROM entries WHERE sequence > ? "
      "ORDER BY sequence DESC LIMIT ?",
      sequence, kEntriesPerTick);
  Charges charges{.through = sequence};
  while (rows.next()) {
    charges.through = std::max(charges.through, rows.integer(0));
    charges.owners.insert({kGateway, rows.integer(1)});
    for (const int column : {2, 3, 4}) {
      if (rows.integer(column) != kNobody) charges.owners.insert(rows.integer(column));
    }
  }
  return charges;
}

Charges no_charges_yet(Database& db) {
  Rows last = db.query("SELECT coalesce(max(sequence), 0) FROM entries");
  last.next();
  return {.through = last.integer(0)};
}

}  // namespace

struct Viewers::Viewer {
  Loop& loop = Loop::current();
  Wakeup wakeup;  // Only for its loop.
  std::atomic<bool> charged = false;
  OwnerId presented = kNobody;
  OwnerId key = kNobody;
  std::vector<OwnerId> owners;
  Line line = kResting;
  Queue::iterator place;
  std::int64_t woken_at = 0;
};

Result<std::unique_ptr<Viewers::Seat>> Viewers::join(Store& store, OwnerId presented,
                                                     OwnerId watched) {
  constexpr std::chrono::seconds kRetryAfter{5};
  if (http::resources.descriptors_over(kFeedDescriptorsPercent) > 0) {
    return Error{Cause::overloaded, "The gateway has no room for another usage feed just now", "",
                 kRetryAfter};
  }
  const auto viewer = std::make_shared<Viewer>();
  viewer->presented = presented;
  viewer->key = watched;

  std::unique_lock lock{mutex_};
  int& open = open_by_key_[presented];
  if (open >= kFeedsPerKeyMax) {
    return Error{Cause::rate_limited,
                 fmt::format("A key may have {} usage feeds open at once", kFeedsPerKeyMax), "",
                 kRetryAfter};
  }
  ++open;
  viewer->woken_at = tick_;
  viewer->place = lines_[kResting].insert(lines_[kResting].end(), viewer);
  const bool was_following = std::exchange(following_, true);
  const bool was_taking_turns = std::exchange(taking_turns_, true);
  lock.unlock();

  if (!was_following) spawn(follow_ledger(shared_from_this(), store));
  if (!was_taking_turns) spawn(take_turns(shared_from_this()));
  return std::make_unique<Seat>(shared_from_this(), viewer);
}

// `self` keeps this alive for as long as the task runs.
Task<> Viewers::follow_ledger([[maybe_unused]] std::shared_ptr<Viewers> self, Store& store) {
  std::optional<std::int64_t> seen;
  const auto read = [&seen](Database& db) -> Result<Charges> {
    return seen ? charges_after(db, *seen) : no_charges_yet(db);
  };
  for (bool wanted = true; wanted;) {
    const Result<Charges> charges = co_await store.read(read);
    if (charges) {
      seen = charges->through;
      note_charges(charges->owners);
    }
    const Micros pause = charges ? kViewerTick : std::chrono::seconds{1};
    co_await sleep_for(pause);
    const std::scoped_lock lock{mutex_};
    wanted = following_ = !open_by_key_.empty();
  }
}

// Apart from the ledger's reading, which may be slow.
Task<> Viewers::take_turns([[maybe_unused]] std::shared_ptr<Viewers> self) {
  for (bool wanted = true; wanted;) {
    co_await sleep_for(kViewerTick);
    const std::scoped_lock lock{mutex_};
    ++tick_;
    wake(kResting, kTurnsPerTick);
    wanted = taking_turns_ = !open_by_key_.empty();
  }
}

void Viewers::note_charges(const absl::flat_hash_set<OwnerId>& owners) {
  const std::scoped_lock lock{mutex_};
  for (const OwnerId owner : owners) {
    const auto watching = by_owner_.find(owner);
    if (watching == by_owner_.end()) continue;
    for (Viewer* viewer : watching->second) {
      const Line line = owner == viewer->key ? kKeyCharged : kOwnerCharged;
      if (line < viewer->line) move_to(line, *viewer);
    }
  }
  wake(kKeyCharged, kKeyWakesPerTick);
  wake(kOwnerCharged, kOwnerWakesPerTick);
}

void Viewers::wake(Line line, int most) {
  for (int woken = 0; woken < most && !lines_.at(line).empty(); ++woken) {
    const std::shared_ptr<Viewer> viewer = lines_.at(line).front();
    if (line == kResting && viewer->woken_at + kRestTicks > tick_) return;
    if (line == kKeyCharged) viewer->charged = true;
    viewer->woken_at = tick_;
    move_to(kResting, *viewer);
    viewer->loop.post([viewer] { viewer->wakeup.wake(); });
  }
}

void Viewers::move_to(Line line, Viewer& viewer) {
  Queue& from = lines_.at(std::exchange(viewer.line, line));
  lines_.at(line).splice(lines_.at(line).end(), from, viewer.place);
}

void Viewers::watch(Viewer& viewer, std::vector<OwnerId> owners) {
  for (const OwnerId owner : viewer.owners) {
    by_owner_[owner].erase(&viewer);
    if (by_owner_[owner].empty()) by_owner_.erase(owner);
  }
  viewer.owners = std::move(owners);
  for (const OwnerId owner : viewer.owners) by_owner_[owner].insert(&viewer);
}

Viewers::Seat::Seat(std::shared_ptr<Viewers> viewers, std::shared_ptr<Viewer> viewer)
    : viewers_{std::move(viewers)}, viewer_{std::move(viewer)} {}

Viewers::Seat::~Seat() {
  const std::scoped_lock lock{viewers_->mutex_};
  viewers_->watch(*viewer_, {});
  viewers_->lines_[viewer_->line].erase(viewer_->place);
  if (--viewers_->open_by_key_[viewer_->presented] == 0) {
    viewers_->open_by_key_.erase(viewer_->presented);
  }
}

void Viewers::Seat::watch(const Parties& parties) {
  std::vector<OwnerId> owners{viewer_->key};
  for (const Party& party : parties.all) {
    if (party.id != viewer_->key && !party.terms->limits.empty()) owners.push_back(party.id);
  }
  if (owners == viewer_->owners) return;
  const std::scoped_lock lock{viewers_->mutex_};
  viewers_->watch(*viewer_, std::move(owners));
}

bool Viewers::Seat::take_charge() { return viewer_->charged.exchange(false); }

Wakeup& Viewers::Seat::wakeup() { return viewer_->wakeup; }

}  // namespace weir::api
