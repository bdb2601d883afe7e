#pragma once

#include <array>
#include <cstdint>

namespace weir {

// How long one caller's answers from one model usually are.
class OutputNorm {
 public:
  // Whether this one is far above the norm. One that is not becomes part of it.
  bool add(std::int64_t output);
  [[nodiscard]] std::int64_t usual() const;  // 0 until there have been enough to tell.

 private:
  static constexpr std::size_t kFirstCount = 8;

  void start();
  void learn(float output);
  [[nodiscard]] float fence() const;

  std::array<std::uint16_t, kFirstCount> first_{};
  std::uint16_t seen_ = 0;
  std::uint16_t learned_ = 0;
  std::uint16_t far_in_a_row_ = 0;
  float mean_ = 0;
  float variance_ = 0;
};

}  // namespace weir
