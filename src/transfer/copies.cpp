#include "transfer/copies.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cstdlib>

#include "storage/roll_call.h"
#include "storage/schema.h"
#include "storage/sqlite.h"

namespace weir {
namespace {

namespace fs = std::filesystem;

void sync_to_disk(const fs::path& path) {
  const int file = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  const bool is_synced = file >= 0 && ::fsync(file) == 0;
  const int error = errno;
  ::close(file);
  if (!is_synced) throw std::system_error{error, std::generic_category(), path.string()};
}

void refuse_used_database(Database& db, std::span<const TableShape> tables) {
  if (db.query("SELECT 1 FROM nodes WHERE seen_at > clock_timestamp() - interval '5s'").next()) {
    throw StorageError{"a weir node is using that database; stop it first"};
  }
  for (const TableShape& table : tables) {
    if (!is_in_use(db, table)) continue;
    throw StorageError{fmt::format(
        "that database already holds data of weir's (in weir.{}), so nothing was copied. Use "
        "another, or drop its schema `weir`",
        table.name)};
  }
}

void continue_made_ids(Database& db, const TableShape& table) {
  if (table.made_id.empty()) return;
  db.run_script(fmt::format(
      "SELECT setval(pg_get_serial_sequence('{0}', '{1}'), max({1})) FROM {0} WHERE {1} > 0",
      table.name, table.made_id));
}

}  // namespace

ScratchDirectory::ScratchDirectory(const fs::path& start_of_name) {
  std::string name = start_of_name.string() + "XXXXXX";
  if (::mkdtemp(name.data()) == nullptr) {
    throw std::system_error{errno, std::generic_category(),
                            "cannot write in " + start_of_name.parent_path().string()};
  }
  path_ = name;
}

ScratchDirectory::~ScratchDirectory() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

std::unique_ptr<Database> open_snapshot(const StoreOptions& where) {
  refuse_stale_directory(where);
  std::unique_ptr<Database> db;
  if (where.database_url.empty()) {
    if (!fs::exists(where.directory / kSqliteFileName)) return nullptr;
    db = open_sqlite(where.directory / kSqliteFileName);
    db->run_script("PRAGMA query_only = ON");
    db->begin_snapshot();
    return sqlite_format(*db) > 0 ? std::move(db) : nullptr;
  }
  db = connect_postgres(where.database_url);
  db->begin_snapshot();
  return postgres_format(*db) > 0 ? std::move(db) : nullptr;
}

std::vector<CopiedTable> copy_to_directory(Database& snapshot, const fs::path& directory,
                                           std::span<const TableShape> tables,
                                           const CopyProgress& progress) {
  const std::unique_ptr<Database> copy = open_sqlite(directory / kSqliteFileName);
  create_sqlite_schema(*copy);
  copy->begin_snapshot();
  std::vector<CopiedTable> copied = copy_tables(snapshot, *copy, tables, progress);
  copy->commit();
  return copied;
}

std::vector<CopiedTable> back_up(const StoreOptions& where, fs::path backup,
                                 const CopyProgress& progress) {
  backup = fs::weakly_canonical(fs::absolute(backup));
  if (!backup.has_filename()) backup = backup.parent_path();
  if (fs::exists(backup)) {
    throw StorageError{backup.string() + " exists already; name a new directory"};
  }
  const std::unique_ptr<Database> snapshot = open_snapshot(where);
  if (!snapshot) {
    throw StorageError{"there is no data of weir's in " +
                       (where.database_url.empty() ? where.directory.string() : "the database")};
  }
  const ScratchDirectory partial{backup.string() + ".partial-"};
  std::vector<CopiedTable> copied =
      copy_to_directory(*snapshot, partial.path(), all_tables(), progress);
  if (fs::exists(where.directory / "master_key")) {
    fs::copy_file(where.directory / "master_key", partial.path() / "master_key");
    sync_to_disk(partial.path() / "master_key");
  }
  sync_to_disk(partial.path());
  fs::rename(partial.path(), backup);
  sync_to_disk(backup.parent_path());
  return copied;
}

std::vector<CopiedTable> migrate(const fs::path& directory, const std::string& database_url,
                                 const CopyProgress& progress) {
  if (!fs::exists(directory / kSqliteFileName)) {
    throw StorageError{"there is no data of weir's in " + directory.string()};
  }
  // Holds the directory's lock, so that no gateway adds to it meanwhile.
  const Result<std::unique_ptr<Store>> store = Store::open(directory);
  if (!store) throw StorageError{store.error().message + ". Stop the gateway before migrating"};
  const std::vector<TableShape> tables = all_tables();
  const std::unique_ptr<PostgresDatabase> target = connect_postgres(database_url);
  create_postgres_schema(*target);
  begin_exclusive(*target);
  refuse_used_database(*target, tables);
  std::vector<CopiedTable> copied =
      copy_tables((*store)->startup_database(), *target, tables, progress);
  for (const TableShape& table : tables) {
    continue_made_ids(*target, table);
    target->run_script("ANALYZE " + table.name);
  }
  target->commit();
  return copied;
}

}  // namespace weir
