#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "storage/database.h"

// Copies weir's tables between any two of its databases. Failures throw StorageError.
namespace weir {

struct TableShape {
  std::string name;
  std::vector<std::string> columns;
  std::vector<ValueType> types;
  std::string made_id;          // The column whose values the database makes up, if there is one.
  std::int64_t first_rows = 0;  // That it has when it is new.
};

// Read from the schema itself, so that no table can be forgotten.
std::vector<TableShape> all_tables();

struct CopiedTable {
  std::string name;
  std::int64_t rows = 0;
};
using CopyProgress = std::function<void(std::string_view step, std::int64_t rows)>;

// Replaces the target's rows, then reads them back and compares them with those read. Each database
// should be in a transaction.
std::vector<CopiedTable> copy_tables(Database& source, Database& target,
                                     std::span<const TableShape> tables,
                                     const CopyProgress& progress);

// Whether it has more rows than when it was new.
bool is_in_use(Database& db, const TableShape& table);

}  // namespace weir
