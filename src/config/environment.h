#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "config/document.h"

namespace weir::config {

// The process's variables, under those that the file's environment_variables sets.
class Environment {
 public:
  using Lookup = std::function<std::optional<std::string>(const std::string&)>;
  explicit Environment(Lookup process) : process_{std::move(process)} {}

  // Without surrounding white space. Empty if not set.
  [[nodiscard]] std::string get(std::string_view name) const;
  // Takes in the file's own variables, then replaces each os.environ/NAME in it.
  void apply_to(Node& root);

 private:
  void substitute(Node& node) const;

  Lookup process_;
  std::map<std::string, std::string, std::less<>> from_file_;
};

}  // namespace weir::config
