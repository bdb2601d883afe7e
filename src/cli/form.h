#pragma once

#include "cli/client.h"

namespace weir::cli {

// An option that fills one member of a request's body or query.
struct Input {
  std::string member;
  Option option;
};

class Form {
 public:
  Form(std::initializer_list<Input> inputs) : inputs_{inputs} {}
  friend Form operator+(Form first, const Form& second);

  // `first`, then the inputs' options, then those of every client.
  [[nodiscard]] std::vector<Option> options(std::vector<Option> first = {}) const;
  // The members whose options were given.
  [[nodiscard]] json::object read(const Arguments& given) const;

 private:
  std::vector<Input> inputs_;
};

Option required(std::string spelling, std::string help);
Option one_of(std::string spelling, std::string help, std::vector<std::string> choices);

// --page, and the remark that there are more pages.
Input page_input();
void note_more_pages(const json::value& page, const json::value& pages);

// Splits "name=value". Throws, naming the option, if there is no "=".
std::pair<std::string, std::string> split_setting(std::string_view option, const std::string& text);
// The text as JSON if it is that, else as a string.
json::value loose_value(const std::string& text);

// For something that is safe to repeat only if the operator names it.
std::string id_or_random(const Arguments& given, std::string_view prefix);

}  // namespace weir::cli
