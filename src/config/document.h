#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "config/report.h"

namespace weir::config {

// A YAML value with its aliases and merge keys expanded. Scalars stay text, so that a price keeps
// every digit and a key made of digits stays a key.
struct Node {
  // `unset` refers to an environment variable that has no value; `text` is then its name.
  enum class Kind : std::uint8_t { null, scalar, unset, list, map };

  Kind kind = Kind::null;
  bool quoted = false;
  bool anchored = false;
  bool from_variable = false;
  int line = 1;     // In a map, that of the key.
  std::string key;  // In a map.
  std::string text;
  std::vector<Node> children;

  [[nodiscard]] const Node* find(std::string_view name) const;
  // The text without a plus sign and YAML's digit separators, if it is a decimal number.
  [[nodiscard]] std::optional<std::string> digits() const;
  [[nodiscard]] std::optional<double> number() const;
  [[nodiscard]] std::optional<bool> flag() const;
  // Null, false or empty: a setting that asks for nothing.
  [[nodiscard]] bool is_off() const;
};

// Empty if the text is not YAML or is past the bounds on nesting and expansion.
std::optional<Node> parse_document(std::string_view yaml, Report& report);

}  // namespace weir::config
