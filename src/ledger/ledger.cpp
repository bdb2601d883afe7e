#include "ledger/ledger.h"

#include "ledger/entry_rows.h"
#include "ledger/rollup_buffer.h"

namespace weir {
namespace {

// More would slow a start after a crash; fewer would write each busy owner's row more often.
constexpr std::int64_t kTailEntries = 200'000;
constexpr std::size_t kRollupRowsPerCommit = 256;
constexpr std::int64_t kDeletesPerCommit = 1000;

}  // namespace

Ledger::Watermark Ledger::Watermark::read(Database& db) {
  Rows row = db.query("SELECT * FROM rollup_watermark");
  row.next();
  return {row.integer(0), row.integer(1), row.integer(2)};
}

Ledger::Ledger(Store& store) : store_{store} {
  recover(store.startup_database());
  store.observe(*this);
}

Ledger::~Ledger() = default;

void Ledger::recover(Database& db) {
  watermark_ = Watermark::read(db);
  last_sequence_ = watermark_.done_through;
  writing_ = std::make_unique<RollupBuffer>();
  gathering_ = std::make_unique<RollupBuffer>();
  for_each_entry_after(db, watermark_.done_through, [&](const Entry& entry) {
    last_sequence_ = entry.sequence;
    if (entry.sequence <= watermark_.writing_through) {
      writing_->add(entry, watermark_.next_owner);
    } else {
      gathering_->add(entry);
    }
  });
  gathered_before_batch_ = gathering_->size();
}

void Ledger::append(Transaction& transaction, Entry& entry) {
  entry.sequence = ++last_sequence_;
  insert_entry(transaction.db, entry);
  gathering_->add(entry);
  till_.note(entry);
}

bool Ledger::before_commit(Transaction& transaction) {
  // Writing keeps ahead of gathering, or the tail would grow without bound.
  const std::size_t rows = kRollupRowsPerCommit + 2 * (gathering_->size() - gathered_before_batch_);
  if (watermark_.done_through == watermark_.writing_through) {
    const std::int64_t tail = last_sequence_ - watermark_.done_through;
    if (tail >= (std::exchange(roll_up_wanted_, false) ? 1 : kTailEntries)) {
      std::swap(writing_, gathering_);
      watermark_.writing_through = last_sequence_;
    }
  }
  gathered_before_batch_ = gathering_->size();
  if (watermark_.done_through == watermark_.writing_through) return false;

  const std::optional<OwnerId> next_owner = writing_->write_some(transaction.db, rows);
  watermark_.next_owner = next_owner.value_or(kGateway);
  if (!next_owner) watermark_.done_through = watermark_.writing_through;
  transaction.db.execute(
      "UPDATE rollup_watermark SET done_through = ?, writing_through = ?, next_owner = ?",
      watermark_.done_through, watermark_.writing_through, watermark_.next_owner);
  return next_owner || roll_up_wanted_;
}

void Ledger::collect_unstored(OwnerId owner, Time from, Time to, std::vector<Rollup>& out) const {
  writing_->collect(owner, from, to, out);
  gathering_->collect(owner, from, to, out);
}

std::vector<Rollup> Ledger::usage(Database& db, OwnerId owner, Time from, Time to) const {
  std::vector<Rollup> rollups;
  read_rollups(db, owner, from, to, rollups);
  collect_unstored(owner, from, to, rollups);
  return rollups;
}

// The writer only copies what is in memory, so a long history delays no charge.
Task<Result<std::vector<Rollup>>> Ledger::usage(OwnerId owner, Time from, Time to) {
  while (true) {
    std::vector<Rollup> rollups;
    std::int64_t stored_through = 0;
    const auto copy_unstored = [&](Transaction& /*transaction*/) {
      collect_unstored(owner, from, to, rollups);
      stored_through = watermark_.stored_through(owner);
    };
    if (const Result<> copied = co_await store_.append(copy_unstored); !copied) {
      co_return copied.error();
    }
    const auto add_stored = [&](Database& db) -> Result<bool> {
      if (Watermark::read(db).stored_through(owner) != stored_through) return false;
      read_rollups(db, owner, from, to, rollups);
      return true;
    };
    const Result<bool> consistent = co_await store_.read(add_stored);
    if (!consistent) co_return consistent.error();
    if (*consistent) co_return rollups;
  }
}

Task<Result<>> Ledger::roll_up() {
  return store_.append([this](Transaction& /*transaction*/) { roll_up_wanted_ = true; });
}

Task<Result<>> Ledger::delete_entries_before(Time time) {
  return store_.write_in_steps([this, time](Transaction& transaction) {
    return transaction.db.execute(
               "DELETE FROM entries WHERE sequence IN (SELECT sequence FROM "
               "(SELECT sequence, admitted_at FROM entries ORDER BY sequence LIMIT ?) "
               "WHERE admitted_at < ? AND sequence <= ?)",
               kDeletesPerCommit, time, watermark_.done_through) > 0;
  });
}

}  // namespace weir
