#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "tokens/tokenizer.h"

namespace weir {

// Counts a response's text in bounded memory. Most responses report their usage, so counting is put
// off, and a short one is never counted at all.
class OutputTally {
 public:
  explicit OutputTally(Vocabulary vocabulary) : vocabulary_{vocabulary} {}

  // A JSON string with its quotes, or else JSON that the model wrote, such as a tool's input.
  void add(std::string_view json);
  [[nodiscard]] std::int64_t count() const;
  [[nodiscard]] bool empty() const { return counted_ == 0 && uncounted_.empty(); }

 private:
  void append_unescaped(std::string_view quoted);
  void count_whole_words();

  Vocabulary vocabulary_;
  std::string uncounted_;
  std::int64_t counted_ = 0;
};

}  // namespace weir
