#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <vector>

#include "ledger/entry.h"
#include "storage/store.h"

namespace weir {

// A durable queue of entries in a local SQLite file, at positions 1, 2, 3 and so on.
class SpoolFile {
 public:
  // Throws StorageError, also if it holds entries for another database.
  SpoolFile(const std::filesystem::path& file, const Membership& node);

  // Names this run of positions. A file that is opened empty starts a new one.
  [[nodiscard]] std::int64_t id() const { return id_; }
  [[nodiscard]] std::int64_t forgotten() const { return forgotten_; }
  [[nodiscard]] std::int64_t size() const { return last_ - forgotten_; }

  // Adds all or, throwing StorageError, none.
  void add(std::span<const Entry* const> entries);
  std::vector<Entry> read_after(std::int64_t position, std::int64_t limit);
  // If the disk fails, they only take up room until the next call.
  void forget_through(std::int64_t position) noexcept;

 private:
  std::unique_ptr<Database> db_;
  std::int64_t id_ = 0;
  std::int64_t forgotten_ = 0;
  std::int64_t last_ = 0;
};

}  // namespace weir
