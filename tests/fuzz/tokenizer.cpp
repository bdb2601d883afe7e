#include "tokens/tokenizer.h"

#include <absl/strings/ascii.h>

#include "fuzz.h"

namespace weir::fuzz {

void fuzz_tokenizer(std::string_view input) {
  for (const Vocabulary vocabulary : {Vocabulary::o200k, Vocabulary::cl100k}) {
    const auto count = [&](std::string_view text) {
      return count_tokens(vocabulary, ExactCopy{text}.view());
    };
    const std::int64_t tokens = count(input);
    require(tokens <= std::ssize(input) && (tokens > 0) == !input.empty());

    // No token spans the space after a letter. The parts are cut into other blocks than the whole,
    // and short ones into none, so this also holds the quick splitter to the general one.
    std::int64_t sum = 0;
    std::size_t start = 0;
    for (std::size_t at = 1; at < input.size(); ++at) {
      if (input[at] != ' ' || !absl::ascii_isalpha(input[at - 1])) continue;
      sum += count(input.substr(start, at - start));
      start = at;
    }
    require(sum + count(input.substr(start)) == tokens);
  }
}

}  // namespace weir::fuzz
