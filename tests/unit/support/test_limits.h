#pragma once

#include <random>

#include "limits/limit.h"

namespace weir::test {

inline Limit limit_of(std::int64_t amount, Unit unit, std::string_view per,
                      std::optional<Algorithm> algorithm = {}, Mode mode = Mode::hard) {
  Limit limit = Limit::make(unit, Period::parse(per).value(), amount);
  limit.algorithm = algorithm.value_or(limit.algorithm);
  limit.mode = mode;
  return limit;
}

// The same numbers for a seed with every standard library.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : generator_{seed} {}
  std::int64_t between(std::int64_t least, std::int64_t most) {
    return least + static_cast<std::int64_t>(generator_() % (most - least + 1));
  }
  bool one_in(std::int64_t count) { return between(1, count) == 1; }
  Micros up_to(Micros most) { return Micros{between(0, most.count())}; }
  template <typename Items>
  auto& pick(Items& items) {
    return items[between(0, std::ssize(items) - 1)];
  }

 private:
  std::mt19937_64 generator_;
};

}  // namespace weir::test
