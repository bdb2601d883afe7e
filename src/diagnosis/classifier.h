#pragma once

#include "diagnosis/cost_split.h"
#include "diagnosis/output_norm.h"
#include "diagnosis/prefixes.h"
#include "diagnosis/repeats.h"

namespace weir {

// Gives each token of each entry to one cause or to none, from what came before it. Its memory is
// bounded, and it takes time only from the entries.
class Classifier {
 public:
  // Entries must come in the ledger's order.
  void add(const Charge& charge, Breakdown& breakdown);

 private:
  struct Call;

  struct SessionMemory {
    Time last_ended;
    // For calls that are known only by their counts.
    std::int64_t last_input = 0;
    std::int64_t last_answer = 0;
    std::uint32_t distinct_calls = 0;
    std::uint32_t turns = 0;
    bool has_shrunk = false;
    // Calls in quick succession that continue nothing.
    std::uint32_t burst = 0;
    Suspects burst_calls;
  };

  struct StoredTurn {
    std::uint32_t conversation = 0;
    std::uint32_t turn = 0;
  };

  void classify(Call& call);
  void recognise_prompt(Call& call);
  static void recognise_counts(Call& call);
  void blame_prefix(Call& call);
  void blame_output(Call& call);
  bool is_verbose(Call& call, OutputNorm& norm, std::uint64_t whose);
  static void blame_fan_out(Call& call);

  RequestShape shape_;
  Prefixes prefixes_;
  Repeats repeats_;
  CostSplitter splitter_;
  RecentTable<SessionMemory> sessions_{1U << 16U};
  RecentTable<StoredTurn> stored_turns_{1U << 17U};
  RecentTable<OutputNorm> norms_{1U << 18U};
  RecentTable<Suspects> tail_answers_{1U << 15U};
};

}  // namespace weir
