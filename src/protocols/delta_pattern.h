#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace weir {

// Nearly every event of a stream is the one before with other text, and perhaps another sequence
// number or padding. Comparing it with that one costs a fraction of parsing it.
class DeltaPattern {
 public:
  // `text` is a string with its quotes, and `varying` are values, all within `event`.
  void learn(std::string_view event, std::string_view text,
             std::span<const std::string_view> varying);
  // The event's text, with its quotes, if only that and the varying values differ.
  [[nodiscard]] std::optional<std::string_view> match(std::string_view event) const;

 private:
  struct Gap {
    std::size_t start;  // In event_.
    std::size_t size;
    bool is_text;
  };

  std::string event_;
  std::vector<Gap> gaps_;  // In order. Empty: nothing has been learned.
};

}  // namespace weir
