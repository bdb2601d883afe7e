#include "ledger/ledger.h"

#include "ledger/entry_rows.h"
#include "ledger/rollup_buffer.h"

namespace weir {
namespace {

// More would slow a start after a crash; fewer would write each busy owner's row more often.
constexpr std::int64_t kTailEntries = 200'000;
// Another node may have to read the tail while it holds the write lock.
constexpr std::int64_t kSharedTailEntries = 20'000;
constexpr std::int64_t kEntriesReadUnderLock = 500;
constexpr std::int64_t kEntriesFollowedAtOnce = 5000;
constexpr int kRoundsOfFollowing = 10;
constexpr std::size_t kRollupRowsPerCommit = 256;
constexpr std::int64_t kDeletesPerCommit = 1000;

Watermark read_watermark(Database& db) {
  Rows row = db.query("SELECT * FROM rollup_watermark");
  row.next();
  return {row.integer(0), row.integer(1), row.integer(2)};
}

std::int64_t read_last_sequence(Database& db) {
  Rows row = db.query("SELECT max(sequence) FROM entries");
  row.next();
  return row.integer(0);
}

std::int64_t stored_through(const Watermark& watermark, OwnerId owner) {
  return owner < watermark.next_owner ? watermark.writing_through : watermark.done_through;
}

}  // namespace

// The sums that the table lacks, of the entries up to `through`.
struct Ledger::Tail {
  // Ignores any entry but the next.
  void add(const Entry& entry, const Watermark& watermark) {
    if (entry.sequence != through + 1) return;
    through = entry.sequence;
    if (entry.sequence <= watermark.writing_through) {
      writing.add(entry, watermark.next_owner);
    } else {
      gathering.add(entry);
    }
  }

  void collect(OwnerId owner, Time from, Time to, std::vector<Rollup>& out) const {
    writing.collect(owner, from, to, out);
    gathering.collect(owner, from, to, out);
  }

  std::int64_t through = 0;
  RollupBuffer writing;    // Entries up to the watermark's writing_through.
  RollupBuffer gathering;  // Later ones.
};

Ledger::Ledger(Store& store) : store_{store}, tail_{std::make_unique<Tail>()} {
  recover(store.startup_database());
  store.observe(*this);
}

Ledger::~Ledger() = default;

void Ledger::recover(Database& db) {
  watermark_ = read_watermark(db);
  last_sequence_ = std::max(watermark_.done_through, read_last_sequence(db));
  *tail_ = {.through = watermark_.done_through};
  if (!store_.is_shared()) catch_up(db);
  gathered_before_batch_ = tail_->gathering.size();
}

void Ledger::after_begin(Database& /*db*/, const Head& head) {
  if (head.watermark != watermark_ || head.last_sequence < last_sequence_) {
    watermark_ = head.watermark;
    *tail_ = {.through = watermark_.done_through};
    gathered_before_batch_ = 0;
  }
  last_sequence_ = head.last_sequence;
}

void Ledger::catch_up(Database& db) const {
  if (tail_->through == last_sequence_) return;
  for_each_entry_after(db, tail_->through, [&](const Entry& entry) {
    tail_->through = entry.sequence - 1;
    tail_->add(entry, watermark_);
  });
}

Task<Result<>> Ledger::follow() {
  Result<> followed;
  for (int round = 0; round < kRoundsOfFollowing && followed; ++round) {
    if (unfollowed_ <= kEntriesReadUnderLock) break;
    followed = co_await follow_some();
  }
  co_return followed;
}

Task<Result<>> Ledger::follow_some() {
  std::vector<Entry> entries;
  const auto read = [&](Database& db) -> Result<> {
    Rows rows = db.query("SELECT * FROM entries WHERE sequence > ? ORDER BY sequence LIMIT ?",
                         followed_through_.load(), kEntriesFollowedAtOnce);
    while (rows.next()) entries.push_back(read_entry(rows));
    return {};
  };
  const Result<> was_read = co_await store_.read(read);
  if (!was_read) co_return was_read;
  const auto add = [&](Transaction& /*transaction*/) {
    for (const Entry& entry : entries) tail_->add(entry, watermark_);
  };
  co_return co_await store_.append(add);
}

void Ledger::append(Transaction& transaction, Entry& entry) {
  entry.sequence = ++last_sequence_;
  insert_entry(transaction.db, entry);
  tail_->add(entry, watermark_);
  till_.note(entry);
}

bool Ledger::before_commit(Transaction& transaction) {
  const bool is_writing = watermark_.done_through != watermark_.writing_through;
  const std::int64_t enough = store_.is_shared() ? kSharedTailEntries : kTailEntries;
  const bool has_work = is_writing || tail_->through - watermark_.done_through >= enough ||
                        (roll_up_wanted_ && last_sequence_ > watermark_.done_through);
  const bool writes = has_work && store_.leads();
  const bool unfinished = writes && write_rollups(transaction.db);
  if (!writes) roll_up_wanted_ = false;
  gathered_before_batch_ = tail_->gathering.size();
  followed_through_.store(tail_->through, std::memory_order_relaxed);
  unfollowed_.store(last_sequence_ - tail_->through, std::memory_order_relaxed);
  return unfinished;
}

// True if there is more to write.
bool Ledger::write_rollups(Database& db) {
  if (roll_up_wanted_ || tail_->through < watermark_.writing_through) catch_up(db);
  // Writing keeps ahead of gathering, or the tail would grow without bound.
  const std::size_t rows =
      kRollupRowsPerCommit + 2 * (tail_->gathering.size() - gathered_before_batch_);
  if (watermark_.done_through == watermark_.writing_through) {
    std::swap(tail_->writing, tail_->gathering);
    watermark_.writing_through = tail_->through;
    roll_up_wanted_ = false;
  }
  const std::optional<OwnerId> next_owner = tail_->writing.write_some(db, rows);
  watermark_.next_owner = next_owner.value_or(kGateway);
  if (!next_owner) watermark_.done_through = watermark_.writing_through;
  db.queue("UPDATE rollup_watermark SET done_through = ?, writing_through = ?, next_owner = ?",
           watermark_.done_through, watermark_.writing_through, watermark_.next_owner);
  return next_owner || roll_up_wanted_;
}

std::vector<Rollup> Ledger::usage(Database& db, OwnerId owner, Time from, Time to) const {
  std::vector<Rollup> rollups;
  read_rollups(db, owner, from, to, rollups);
  catch_up(db);
  tail_->collect(owner, from, to, rollups);
  return rollups;
}

Task<Result<std::vector<Rollup>>> Ledger::usage(OwnerId owner, Time from, Time to) {
  const std::array questions{Question{owner, from, to}};
  auto answers = co_await usages(questions);
  if (!answers) co_return answers.error();
  co_return std::move(answers->front());
}

// The writer only copies what is in memory, so a long history delays no charge.
Task<Result<std::vector<std::vector<Rollup>>>> Ledger::usages(std::span<const Question> questions) {
  while (true) {
    std::vector<std::vector<Rollup>> rollups(questions.size());
    Watermark seen;
    const auto copy_unstored = [&](Transaction& transaction) {
      catch_up(transaction.db);
      for (auto into = rollups.begin(); const auto& [owner, from, to] : questions) {
        tail_->collect(owner, from, to, *into++);
      }
      seen = watermark_;
    };
    co_await follow();
    if (const Result<> copied = co_await store_.append(copy_unstored); !copied) {
      co_return copied.error();
    }
    const auto add_stored = [&](Database& db) -> Result<bool> {
      const Watermark stored = read_watermark(db);
      for (auto into = rollups.begin(); const auto& [owner, from, to] : questions) {
        if (stored_through(stored, owner) != stored_through(seen, owner)) return false;
        read_rollups(db, owner, from, to, *into++);
      }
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
               "(SELECT sequence, admitted_at FROM entries ORDER BY sequence LIMIT ?) oldest "
               "WHERE admitted_at < ? AND sequence <= ?)",
               kDeletesPerCommit, time, watermark_.done_through) > 0;
  });
}

}  // namespace weir
