#include "tokens/name_match.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <algorithm>

namespace weir::pricing {

std::optional<Regex> Regex::compile(std::string_view pattern) {
  int error = 0;
  PCRE2_SIZE offset = 0;
  pcre2_code* code = pcre2_compile(reinterpret_cast<PCRE2_SPTR>(pattern.data()), pattern.size(),
                                   PCRE2_DOLLAR_ENDONLY, &error, &offset, nullptr);
  if (code == nullptr) return std::nullopt;
  Regex regex;
  regex.code_ = {code, pcre2_code_free};
  return regex;
}

bool Regex::found_in(std::string_view text) const {
  const std::unique_ptr<pcre2_match_data, decltype(&pcre2_match_data_free)> match{
      pcre2_match_data_create(1, nullptr), pcre2_match_data_free};
  return pcre2_match(code_.get(), reinterpret_cast<PCRE2_SPTR>(text.data()), text.size(), 0, 0,
                     match.get(), nullptr) >= 0;
}

bool NameMatch::matches(std::string_view name) const {
  const auto part_matches = [name](const NameMatch& part) { return part.matches(name); };
  switch (kind) {
    case Kind::equals:
      return name == text;
    case Kind::starts_with:
      return name.starts_with(text);
    case Kind::ends_with:
      return name.ends_with(text);
    case Kind::contains:
      return name.find(text) != std::string_view::npos;
    case Kind::regex:
      return regex && regex->found_in(name);
    case Kind::any:
      return std::ranges::any_of(parts, part_matches);
    case Kind::all:
      return std::ranges::all_of(parts, part_matches);
  }
  return false;
}

}  // namespace weir::pricing
