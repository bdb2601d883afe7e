// Lets tests compare weir with the npm packages that its data comes from. Reads a JSON question a
// line and writes a JSON answer a line.
//   "text"                                  -> [o200k tokens, cl100k tokens]
//   [provider, model, tier, time, usage...] -> [cost, ceiling] in nanodollars, or null if unpriced
#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <iostream>
#include <string>

#include "tokens/price_list.h"
#include "tokens/tokenizer.h"

namespace weir {
namespace {

namespace json = boost::json;

json::value count(std::string_view text) {
  return json::array{count_tokens(Vocabulary::o200k, text), count_tokens(Vocabulary::cl100k, text)};
}

json::value price(const json::array& call) {
  const auto text = [&](std::size_t index) -> std::string_view {
    return call.at(index).as_string();
  };
  const auto tokens = [&](std::size_t index) { return call.at(4 + index).as_int64(); };
  const auto tariff = PriceList::built_in()->find(text(0), text(1)).tariff;
  if (!tariff) return nullptr;
  const Time time = parse_time(text(3)).value();
  const TokenUsage usage{tokens(0), tokens(1), tokens(2), tokens(3), tokens(4),
                         tokens(5), tokens(6), tokens(7), tokens(8)};
  const PriceTerms terms{.service_tier = text(2),
                         .audio = usage.audio_input + usage.audio_output > 0,
                         .caches_for_hour = usage.cache_write_hour > 0,
                         .time = time};
  PriceCeiling ceiling = tariff->ceiling(usage.input, terms);
  ceiling.allow_searches(usage.searches);
  return json::array{tariff->price(usage.input, terms).cost(usage),
                     ceiling.cost(usage.input, usage.output)};
}

json::value answer(const json::value& question) {
  return question.is_string() ? count(question.get_string()) : price(question.as_array());
}

}  // namespace
}  // namespace weir

int main() {
  std::ios::sync_with_stdio(false);
  std::cin.tie(nullptr);
  for (std::string line; std::getline(std::cin, line);) {
    std::cout << boost::json::serialize(weir::answer(boost::json::parse(line))) << '\n';
  }
}
