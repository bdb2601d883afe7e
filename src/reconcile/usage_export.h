#pragma once

#include <absl/container/btree_map.h>
#include <absl/container/flat_hash_map.h>

#include "reconcile/options.h"
#include "tables/row.h"

namespace weir::reconcile {

// A provider's own totals, by period and model.
class UsageExport {
 public:
  struct Use {
    std::int64_t requests = 0;
    TokenUsage usage;
    std::int64_t line = 0;  // Of its first row.
  };

  // A period's start, and a model as undated_name gives it. That is empty if the export has none.
  using Key = std::pair<Time, std::string>;

  static tables::Layout openai_layout();
  static tables::Layout anthropic_layout();
  void add_openai(tables::Row& cells);
  void add_anthropic(tables::Row& cells);
  Result<> finish();

  std::string_view provider;            // As the config names it.
  absl::btree_map<Time, Time> periods;  // From each start to its end.
  absl::btree_map<Key, Use> uses;
  bool counts_requests = false;
  bool counts_cached = false;
  bool counts_cache_writes = false;
  std::int64_t rows = 0;
  std::int64_t batch_rows = 0;

 private:
  void add(tables::Row& cells, Time start, std::string_view model, Use use);

  absl::flat_hash_map<std::string, std::string> undated_names_;
  absl::flat_hash_map<std::int64_t, std::int64_t> period_lines_;
};

}  // namespace weir::reconcile
