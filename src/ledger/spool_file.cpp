#include "ledger/spool_file.h"

#include <fmt/core.h>

#include "core/log.h"
#include "ledger/entry_rows.h"
#include "storage/sqlite.h"

namespace weir {

// Here an entry's `sequence` is its position, and `attempts` keeps the one that it had.
SpoolFile::SpoolFile(const std::filesystem::path& file, const Membership& node)
    : db_{open_sqlite_for_writing(file)} {
  db_->run_script(
      "CREATE TABLE IF NOT EXISTS spool (id, ledger);"
      "CREATE TABLE IF NOT EXISTS attempts (position INTEGER PRIMARY KEY, attempted)");
  if (!db_->query("SELECT 1 FROM entries").next()) {
    db_->run_script("DELETE FROM spool; DELETE FROM attempts");
    db_->execute("INSERT INTO spool VALUES (?, ?)", node.id, node.database);
  }
  Rows row = db_->query(
      "SELECT id, ledger, (SELECT min(sequence) - 1 FROM entries), "
      "(SELECT max(sequence) FROM entries) FROM spool");
  row.next();
  id_ = row.integer(0);
  forgotten_ = row.integer(2);
  last_ = row.integer(3);
  if (row.integer(1) == node.database) return;
  throw StorageError{
      fmt::format("{} holds {} charges for another database. Start weir on that one to deliver "
                  "them, or move the file away",
                  file.string(), size())};
}

void SpoolFile::add(std::span<const Entry* const> entries) {
  if (db_->in_transaction()) db_->execute("ROLLBACK");
  db_->execute("BEGIN");
  db_->execute("REPLACE INTO write_probe VALUES (1, randomblob(1))");
  std::int64_t position = last_;
  for (const Entry* entry : entries) {
    Entry row = *entry;
    row.sequence = ++position;
    insert_entry(*db_, row);
    if (entry->sequence != 0) db_->new_row("attempts", position, entry->sequence).next();
  }
  db_->commit();
  last_ = position;
}

std::vector<Entry> SpoolFile::read_after(std::int64_t position, std::int64_t limit) {
  if (db_->in_transaction()) db_->execute("ROLLBACK");
  Rows rows = db_->query(
      "SELECT entries.*, attempted FROM entries LEFT JOIN attempts ON position = sequence "
      "WHERE sequence > ? ORDER BY sequence LIMIT ?",
      position, limit);
  std::vector<Entry> entries;
  while (rows.next()) {
    entries.emplace_back(read_entry(rows)).sequence = rows.integer(rows.columns() - 1);
  }
  return entries;
}

void SpoolFile::forget_through(std::int64_t position) noexcept {
  forgotten_ = position;
  try {
    db_->execute("DELETE FROM entries WHERE sequence <= ?", position);
  } catch (const std::exception& error) {
    log::warning("the spool could not be trimmed: {}", error.what());
  }
}

}  // namespace weir
