#pragma once

#include "core/time.h"
#include "storage/store.h"

namespace weir {

class Directory;

// Brings the changes that other nodes have made into the directory, before each batch.
class ChangeFeed final : public BatchObserver {
 public:
  ChangeFeed(Directory& directory, const Clock& clock) : directory_{directory}, clock_{clock} {}

  void after_begin(Database& db, const Head& head) override;
  bool before_commit(Transaction& /*transaction*/) override { return false; }
  void recover(Database& /*db*/) override {}

 private:
  Directory& directory_;
  const Clock& clock_;
};

}  // namespace weir
