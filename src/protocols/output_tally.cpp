#include "protocols/output_tally.h"

#include "protocols/json_reader.h"
#include "protocols/padded_text.h"

namespace weir {
namespace {

constexpr std::size_t kUncountedBytesMax = 16'384;

std::string_view unquoted(std::string_view quoted) { return quoted.substr(1, quoted.size() - 2); }

}  // namespace

void OutputTally::add(std::string_view json) {
  if (!json.starts_with('"')) {
    uncounted_ += json;
  } else if (json.find('\\') == std::string_view::npos) {
    uncounted_ += unquoted(json);
  } else {
    append_unescaped(json);
  }
  if (uncounted_.size() > kUncountedBytesMax) count_whole_words();
}

std::int64_t OutputTally::count() const { return counted_ + count_tokens(vocabulary_, uncounted_); }

void OutputTally::append_unescaped(std::string_view quoted) {
  const PaddedText object{R"({"":)", quoted, "}"};
  try {
    JsonReader reader{object.view()};
    uncounted_ += reader.object().find_field("").get_string().value();
  } catch (const simdjson::simdjson_error&) {
    // An event can end inside a surrogate pair.
    uncounted_ += unquoted(quoted);
  }
}

// A token never spans the space that starts a word, so cutting there keeps the count exact.
void OutputTally::count_whole_words() {
  std::size_t cut = uncounted_.find_last_not_of(" \t\r\n");
  cut = uncounted_.rfind(' ', cut);
  if (cut == std::string::npos || uncounted_.size() - cut > kUncountedBytesMax / 2) {
    cut = uncounted_.size();
  }
  counted_ += count_tokens(vocabulary_, std::string_view{uncounted_}.substr(0, cut));
  uncounted_.erase(0, cut);
}

}  // namespace weir
