#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

struct pcre2_real_code_8;

namespace weir::pricing {

class Regex {
 public:
  static std::optional<Regex> compile(std::string_view pattern);
  [[nodiscard]] bool found_in(std::string_view text) const;

 private:
  std::shared_ptr<const pcre2_real_code_8> code_;
};

// genai-prices' rule for which names mean a model. All text is in lower case.
struct NameMatch {
  enum class Kind : std::uint8_t { equals, starts_with, ends_with, contains, regex, any, all };

  Kind kind = Kind::equals;
  std::string text;
  std::optional<Regex> regex;
  std::vector<NameMatch> parts;  // Of `any` and `all`.

  [[nodiscard]] bool matches(std::string_view name) const;
};

}  // namespace weir::pricing
