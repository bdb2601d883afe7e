#pragma once

#include <array>
#include <cstdint>

namespace weir {

// How long one caller's answers from one model usually are.
class OutputNorm {
 public:
  enum class Length : std::uint8_t {
    usual,    // It becomes part of the norm.
    in_tail,  // Far above it, but lengths that vary so much give one like this now and then.
    verbose,
  };

  Length add(std::int64_t output);
  // How many were far above the norm since the last long stretch with none.
  [[nodiscard]] int far_lately() const { return far_lately_; }
  // Whether that is more than any tail gives, so that those taken for it were verbose too.
  [[nodiscard]] bool exceeds_tail() const;
  [[nodiscard]] std::int64_t usual() const;  // 0 until there have been enough to tell.

 private:
  static constexpr std::size_t kFirstCount = 8;

  void start();
  void learn(float output);
  [[nodiscard]] float spread() const;
  [[nodiscard]] float doubt() const;
  [[nodiscard]] float fence() const;
  [[nodiscard]] float end_of_tail() const;

  std::array<std::uint16_t, kFirstCount> first_{};
  std::uint16_t seen_ = 0;
  std::uint16_t learned_ = 0;
  std::uint16_t far_in_a_row_ = 0;
  std::uint8_t far_lately_ = 0;
  std::uint8_t usual_in_a_row_ = 0;
  float mean_ = 0;
  float variance_ = 0;
};

}  // namespace weir
