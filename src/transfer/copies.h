#pragma once

#include "storage/store.h"
#include "transfer/table_copy.h"

// Whole copies of a gateway's data. Failures throw, and leave no part of a copy behind.
namespace weir {

// One moment of the data, read without disturbing a gateway that is serving. Null if there is none.
std::unique_ptr<Database> open_snapshot(const StoreOptions& where);

// Makes the database of a data directory.
std::vector<CopiedTable> copy_to_directory(Database& snapshot,
                                           const std::filesystem::path& directory,
                                           std::span<const TableShape> tables,
                                           const CopyProgress& progress);

// The backup is a new data directory, with the generated master key if there is one.
std::vector<CopiedTable> back_up(const StoreOptions& where, std::filesystem::path backup,
                                 const CopyProgress& progress);

// From a data directory that is not in use to a database with no data of weir's.
std::vector<CopiedTable> migrate(const std::filesystem::path& directory,
                                 const std::string& database_url, const CopyProgress& progress);

// A new directory that only its owner can enter. It goes with this object, unless it is moved.
class ScratchDirectory {
 public:
  explicit ScratchDirectory(const std::filesystem::path& start_of_name);
  ScratchDirectory(const ScratchDirectory&) = delete;
  ScratchDirectory& operator=(const ScratchDirectory&) = delete;
  ~ScratchDirectory();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace weir
