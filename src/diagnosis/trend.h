#pragma once

#include <cstdint>
#include <optional>

#include "core/time.h"

namespace weir {

// Watches the tokens a request of one key or plan for a sudden change. It compares blocks of calls
// by their logarithms, so that one huge call moves nothing.
class Trend {
 public:
  // Mean tokens a request.
  struct Shift {
    std::int64_t before = 0;
    std::int64_t after = 0;
  };

  std::optional<Shift> add(std::int64_t tokens, Time time);

 private:
  // Moving, once there have been many.
  struct Moments {
    float count = 0;
    float mean = 0;
    float variance = 0;

    void add(float value, float count_max);
  };

  struct Block {
    Moments logs;
    float tokens = 0;
    Time started;
  };

  [[nodiscard]] bool is_complete(Time time) const;
  [[nodiscard]] float deviation_of(const Block& block) const;
  void learn(const Block& block);

  Block block_;
  Moments block_logs_;  // The rest is of earlier blocks.
  float tokens_ = 0;
  float call_variance_ = 0;
  float calls_ = 0;
  float last_deviation_ = 0;
};

}  // namespace weir
