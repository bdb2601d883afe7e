#pragma once

#include <absl/functional/function_ref.h>

#include <optional>
#include <string_view>
#include <vector>

#include "config/router_config.h"
#include "routing/trouble.h"

namespace weir {

// The models that one call goes through: the first one's fallbacks in order, then theirs, and
// none twice. The config and the first model's name must outlive it.
class FallbackChain {
 public:
  using Filter = absl::FunctionRef<bool(std::string_view model)>;

  FallbackChain(const RouterConfig& config, std::string_view first)
      : config_{config}, first_{first} {}

  [[nodiscard]] std::optional<std::string_view> peek(Trouble trouble, Filter is_usable) const;
  void move_to(std::string_view model) { taken_.push_back(model); }
  [[nodiscard]] std::int64_t moves() const { return std::ssize(taken_); }

 private:
  [[nodiscard]] std::optional<std::string_view> next_of(const Fallbacks& fallbacks,
                                                        std::string_view model,
                                                        Filter is_usable) const;

  const RouterConfig& config_;
  std::string_view first_;
  std::vector<std::string_view> taken_;
};

}  // namespace weir
