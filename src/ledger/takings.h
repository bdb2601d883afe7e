#pragma once

#include <array>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "core/histogram.h"
#include "ledger/entry.h"
#include "storage/store.h"

namespace weir {

// OpenTelemetry's advice for GenAI.
inline constexpr auto kTokenBounds = std::to_array<std::int64_t>(
    {1, 4, 16, 64, 256, 1024, 4096, 16384, 65536, 262144, 1048576, 4194304, 16777216, 67108864});

// Sums of the entries that this process has committed, for the metrics.
struct Takings {
  struct OfCalls {
    TokenUsage usage;
    Nanodollars cost = 0;
    Nanodollars operator_cost = 0;
    std::int64_t estimated = 0;
    // Of the calls that were charged, by protocol.
    std::array<Histogram<kTokenBounds>, kProtocols.size()> input;
    std::array<Histogram<kTokenBounds>, kProtocols.size()> output;
  };
  struct OfOutcome {
    std::int64_t entries = 0;
    Nanodollars charged = 0;
    Nanodollars credited = 0;
  };
  static constexpr std::size_t kOutcomes = static_cast<std::size_t>(Outcome::imported) + 1;

  std::map<std::string, OfCalls, std::less<>> by_deployment;  // Metered calls are under "".
  std::array<OfOutcome, kOutcomes> by_outcome;
};

// Adds entries to the takings once they are durable.
class Till final : private BatchObserver {
 public:
  explicit Till(Store& store) { store.observe(*this); }

  void note(const Entry& entry);       // On the writer's thread.
  [[nodiscard]] Takings read() const;  // From any.

 private:
  struct Noted {
    Takings::OfCalls* calls;  // Null unless the entry is for a call.
    Protocol protocol;
    Outcome outcome;
    bool estimated;
    TokenUsage usage;
    Nanodollars cost;
    Nanodollars operator_cost;
  };

  bool before_commit(Transaction& transaction) override;
  void recover(Database& /*db*/) override { uncommitted_.clear(); }
  Takings::OfCalls& calls_of(const std::string& deployment);
  void add(const Noted& entry);

  std::vector<Noted> uncommitted_;
  mutable std::mutex mutex_;  // Only the writer changes takings_, so it reads without this.
  Takings takings_;
};

}  // namespace weir
