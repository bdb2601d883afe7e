#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>

namespace weir {

// How a model's own count of a prompt compares with weir's, learned from the usage that it
// reports. For vocabularies that weir lacks. Thread-safe.
class CountRatio {
 public:
  [[nodiscard]] std::int64_t correct(std::int64_t counted) const;
  // Whether to count a prompt only to learn from it: each of the first few, then one in many.
  bool wants_sample(std::int64_t reported);
  void learn(std::int64_t counted, std::int64_t reported);

 private:
  std::atomic<double> ratio_{1};
  std::atomic<std::uint64_t> offers_{0};
  std::mutex mutex_;
  double counted_ =
      0;  // Decaying sums, so that long prompts weigh more than a template's overhead.
  double reported_ = 0;
};

}  // namespace weir
