#pragma once

#include <string>
#include <string_view>

namespace weir {

// Of an id, an alias, a model, a customer or a session.
inline constexpr std::size_t kNameBytesMax = 256;

// The text, escaped as in C if it is not UTF-8. For bytes from a header or a URL that go into JSON.
std::string valid_utf8(std::string_view text);

// A JSON string, with its quotes.
std::string json_quote(std::string_view text);

// A CSV cell that a spreadsheet shows as text, even if it looks like a formula.
std::string csv_cell(const std::string& text);

}  // namespace weir
