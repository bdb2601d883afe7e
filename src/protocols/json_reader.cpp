#include "protocols/json_reader.h"

#include <cmath>

#include "http/message.h"

namespace weir {
namespace {

static_assert(http::kBodyPadding >= simdjson::SIMDJSON_PADDING);

// A parser keeps buffers of several times its largest text, so large texts get their own.
constexpr std::size_t kSharedParserBytes = std::size_t{1} << 20;

}  // namespace

JsonReader::JsonReader(std::string_view text) {
  thread_local ondemand::parser shared_parser;
  if (text.size() > kSharedParserBytes) own_parser_ = std::make_unique<ondemand::parser>();
  ondemand::parser& parser = own_parser_ ? *own_parser_ : shared_parser;
  auto document = parser.iterate(text.data(), text.size(), text.size() + http::kBodyPadding);
  if (document.error() == simdjson::MEMALLOC) throw std::bad_alloc{};  // No fault of the text.
  document_ = std::move(document).value();
}

std::optional<std::int64_t> read_count(ondemand::value value, std::int64_t max) {
  std::int64_t whole = 0;
  if (value.get_int64().get(whole) == simdjson::SUCCESS) {
    if (whole < 0 || whole > max) return std::nullopt;
    return whole;
  }
  double number = 0;
  if (value.get_double().get(number) != simdjson::SUCCESS || number < 0 ||
      number > static_cast<double>(max) || number != std::floor(number)) {
    return std::nullopt;
  }
  return static_cast<std::int64_t>(number);
}

std::string_view read_text(ondemand::value value) {
  if (value.type() != ondemand::json_type::string) return {};
  return value.get_string();
}

}  // namespace weir
