#include "quota/spool.h"

#include <algorithm>

#include "core/log.h"
#include "ledger/entry_rows.h"

namespace weir {
namespace {

constexpr Micros kDeliveryCheck = std::chrono::milliseconds{100};
constexpr std::int64_t kDeliveredPerCommit = 1000;

// The commit that failed may have taken place, with only its reply lost.
bool is_in_ledger(Database& db, const Entry& entry) {
  if (entry.sequence == 0) return false;
  const std::optional<Entry> found = find_entry(db, entry.sequence);
  return found && found->id.time == entry.id.time && found->id.random == entry.id.random;
}

std::int64_t delivered_through(Database& db, std::int64_t spool) {
  Rows row = db.query("SELECT delivered_through FROM spools WHERE id = ?", spool);
  return row.next() ? row.integer(0) : 0;
}

}  // namespace

Spool::Spool(SpoolOptions options, Store& store, Bookkeeper& bookkeeper, Counters& counters)
    : options_{std::move(options)},
      store_{store},
      bookkeeper_{bookkeeper},
      counters_{counters},
      file_{options_.file, store.membership()},
      backlog_{file_.size()},
      hides_use_{file_.size() > 0} {
  store.observe(*this);
}

void Spool::offer(Hold& hold, const Entry& entry, bool& is_kept) {
  offers_.push_back({&hold, &entry, &is_kept});
}

void Spool::after_failure() {
  if (hides_use_) {
    counters_.forget_quotas();
    hides_use_ = false;
  }
  const std::vector<Offer> offers = std::exchange(offers_, {});
  // With no offers, a write only finds out whether the disk works again.
  if ((offers.empty() && !is_failing_) || !write_down(offers)) return;
  for (const Offer& offer : offers) {
    bookkeeper_.defer(*offer.hold, *offer.entry);
    *offer.is_kept = true;
  }
}

bool Spool::write_down(std::span<const Offer> offers) {
  std::vector<const Entry*> entries;
  for (const Offer& offer : offers) entries.push_back(offer.entry);
  try {
    file_.add(entries);
  } catch (const StorageError& error) {
    if (!is_failing_.exchange(true)) log::error("the spool cannot be written: {}", error.what());
    return false;
  }
  is_failing_ = false;
  if (backlog_.exchange(file_.size()) < options_.capacity && !has_room()) {
    log::error("the spool is full, so calls are refused until PostgreSQL is back");
  }
  return true;
}

// In Redis the charges are held until they are delivered. In memory they are forgotten here.
void Spool::recover(Database& /*db*/) {
  hides_use_ = counters_.shared() == nullptr && file_.size() > 0;
}

Task<> Spool::keep_delivering() {
  const auto step = [this](Transaction& transaction) { return deliver_some(transaction); };
  while (true) {
    if (backlog_ > 0 && store_.healthy()) co_await store_.write_in_steps(step);
    co_await sleep_for(kDeliveryCheck);
  }
}

// The position is committed with the entries, so a crash at any point repeats none.
bool Spool::deliver_some(Transaction& transaction) {
  Database& db = transaction.db;
  const std::int64_t from = std::max(delivered_through(db, file_.id()), file_.forgotten());
  std::vector<Entry> entries = file_.read_after(from, kDeliveredPerCommit);
  const std::int64_t through = from + std::ssize(entries);
  for (Entry& entry : entries) {
    if (is_in_ledger(db, entry)) continue;
    bookkeeper_.charge_deferred(transaction, entry);
    options_.on_delivery(db, entry);
  }
  db.queue(
      "INSERT INTO spools VALUES (?, ?) "
      "ON CONFLICT (id) DO UPDATE SET delivered_through = excluded.delivered_through",
      file_.id(), through);
  transaction.on_commit([this, through] { note_delivery(through); });
  return std::ssize(entries) == kDeliveredPerCommit;
}

void Spool::note_delivery(std::int64_t position) {
  file_.forget_through(position);
  if (file_.size() == 0) {
    bookkeeper_.release_deferred();
    hides_use_ = false;
    if (backlog_ > 0) log::info("every spooled charge is in the ledger");
  }
  backlog_ = file_.size();
}

}  // namespace weir
