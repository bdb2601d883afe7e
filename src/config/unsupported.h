#pragma once

#include <set>
#include <string>

#include "config/setting.h"

namespace weir::config {

// Judges the keys of LiteLLM's sections that weir has not read. Each is a warning, or an error if
// ignoring it could loosen access or spending, unless ignore_settings names it.
class Unsupported {
 public:
  explicit Unsupported(const Setting& ignore_settings);

  void review(const Section& section) const;
  // The top level, where a misspelt key hides a whole section.
  void review_root(const Section& root) const;

 private:
  [[nodiscard]] bool is_ignored(const Setting& setting) const;

  std::set<std::string, std::less<>> ignored_;
};

}  // namespace weir::config
