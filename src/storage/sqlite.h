#pragma once

#include <filesystem>
#include <memory>

#include "storage/database.h"

namespace weir {

inline constexpr std::string_view kSqliteFileName = "weir.db";  // In the data directory.

// Creates the file, for its owner alone, if there is none. Throws StorageError.
std::unique_ptr<Database> open_sqlite(const std::filesystem::path& file);
// The same, set to sync every commit, and with weir's tables.
std::unique_ptr<Database> open_sqlite_for_writing(const std::filesystem::path& file);

}  // namespace weir
