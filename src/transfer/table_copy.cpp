#include "transfer/table_copy.h"

#include <absl/hash/hash.h>
#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include "storage/schema.h"
#include "storage/sqlite.h"

namespace weir {
namespace {

constexpr std::int64_t kRowsPerReport = 20'000;

// The same for the same rows, in any order.
struct RowsDigest {
  std::int64_t rows = 0;
  std::uint64_t sum = 0;

  void add(const Rows& row, const TableShape& table) {
    std::uint64_t hash = 0;
    for (int column = 0; column < std::ssize(table.types); ++column) {
      if (row.is_null(column)) {
        hash = absl::HashOf(hash);
      } else if (table.types[column] == ValueType::integer) {
        hash = absl::HashOf(hash, row.integer(column));
      } else {
        hash = absl::HashOf(hash, row.text(column));
      }
    }
    sum += hash;
    ++rows;
  }
  bool operator==(const RowsDigest&) const = default;
};

std::int64_t count_up_to(Database& db, const std::string& table, std::int64_t most) {
  Rows rows =
      db.query(fmt::format("SELECT count(*) FROM (SELECT 1 FROM {} LIMIT ?) AS few", table), most);
  rows.next();
  return rows.integer(0);
}

TableShape shape_in(Database& sqlite, const std::string& name) {
  TableShape table{.name = name, .first_rows = count_up_to(sqlite, name, INT32_MAX)};
  Rows columns = sqlite.query("SELECT name, type, pk FROM pragma_table_info(?)", name);
  while (columns.next()) {
    const std::string_view type = columns.text(1);
    table.columns.emplace_back(columns.text(0));
    table.types.push_back(ValueType::integer);
    if (type == "TEXT") table.types.back() = ValueType::text;
    if (type == "BLOB") table.types.back() = ValueType::blob;
    if (type == "INTEGER" && columns.integer(2) == 1) table.made_id = columns.text(0);
  }
  return table;
}

void copy_row(const Rows& row, Database& target, const TableShape& table) {
  Rows copy = target.new_row(table.name);
  for (int column = 0; column < std::ssize(table.types); ++column) {
    if (row.is_null(column)) {
      copy.bind(std::nullopt);
    } else if (table.types[column] == ValueType::text) {
      copy.borrow(row.text(column));
    } else if (table.types[column] == ValueType::blob) {
      copy.bind(Blob{row.text(column)});
    } else if (row.type(column) == ValueType::integer) {
      copy.bind(row.integer(column));
    } else {
      throw StorageError{fmt::format("{}.{} holds a value that is not a whole number", table.name,
                                     table.columns[column])};
    }
  }
  copy.next();
}

std::int64_t copy_table(Database& source, Database& target, const TableShape& table,
                        const CopyProgress& progress) {
  const std::string select =
      fmt::format("SELECT {} FROM {}", absl::StrJoin(table.columns, ", "), table.name);
  target.execute("DELETE FROM " + table.name);
  RowsDigest read;
  for (Rows row = source.query(select); row.next();) {
    copy_row(row, target, table);
    read.add(row, table);
    if (read.rows % kRowsPerReport == 0) progress("Copying " + table.name, read.rows);
  }
  RowsDigest written;
  for (Rows row = target.query(select); row.next();) {
    written.add(row, table);
    if (written.rows % kRowsPerReport == 0) progress("Checking " + table.name, written.rows);
  }
  if (written != read) throw StorageError{"the copy of " + table.name + " differs from its source"};
  return read.rows;
}

}  // namespace

std::vector<TableShape> all_tables() {
  const std::unique_ptr<Database> blank = open_sqlite("");  // With no name it is temporary.
  create_sqlite_schema(*blank);
  std::vector<TableShape> tables;
  Rows names = blank->query("SELECT name FROM sqlite_schema WHERE type = 'table' ORDER BY name");
  while (names.next()) tables.push_back(shape_in(*blank, std::string{names.text(0)}));
  return tables;
}

std::vector<CopiedTable> copy_tables(Database& source, Database& target,
                                     std::span<const TableShape> tables,
                                     const CopyProgress& progress) {
  std::vector<CopiedTable> copied;
  for (const TableShape& table : tables) {
    copied.push_back({table.name, copy_table(source, target, table, progress)});
  }
  return copied;
}

bool is_in_use(Database& db, const TableShape& table) {
  return count_up_to(db, table.name, table.first_rows + 1) > table.first_rows;
}

}  // namespace weir
