#include "storage/postgres_values.h"

#include <algorithm>
#include <array>
#include <bit>

#include "core/text.h"

namespace weir {
namespace {

// From the catalogue pg_type.
enum TypeId : std::uint16_t {
  kInferred = 0,
  kBool = 16,
  kBytea = 17,
  kInt8 = 20,
  kInt2 = 21,
  kInt4 = 23,
  kText = 25,
  kNumeric = 1700
};

template <std::size_t Size>
std::array<char, Size> big_endian(std::int64_t value) {
  std::array<char, Size> bytes{};
  for (std::size_t i = 0; i < Size; ++i) {
    bytes.at(i) = static_cast<char>(static_cast<std::uint64_t>(value) >> (8 * (Size - 1 - i)));
  }
  return bytes;
}

template <std::size_t Size>
void append_number(std::string& out, std::int64_t value) {
  out.append(big_endian<Size>(value).data(), Size);
}

std::int64_t signed_number(std::string_view bytes) {
  const bool is_negative = !bytes.empty() && static_cast<signed char>(bytes.front()) < 0;
  std::uint64_t value = is_negative ? ~std::uint64_t{0} : 0;
  for (const char byte : bytes) value = value << 8U | static_cast<unsigned char>(byte);
  return static_cast<std::int64_t>(value);
}

// What sum() gives: a count of digits, the first one's weight, a sign, a scale, and the digits.
std::int64_t whole_part_of_numeric(std::string_view bytes) {
  constexpr std::int64_t kBase = 10'000;
  const auto word = [&](std::int64_t index) { return signed_number(bytes.substr(2 * index, 2)); };
  const std::int64_t sign = word(2) == 0 ? 1 : -1;
  std::int64_t value = 0;
  for (std::int64_t place = 0; place <= word(1); ++place) {
    if (__builtin_mul_overflow(value, kBase, &value) ||
        __builtin_add_overflow(value, place < word(0) ? sign * word(4 + place) : 0, &value)) {
      throw StorageError{"integer overflow"};
    }
  }
  return value;
}

bool is_plain_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](char byte) { return static_cast<signed char>(byte) > 0; });
}

bool starts_with_stand_in(std::string_view text) {
  return text.size() >= 4 && text.starts_with("\xF4\x8F") &&
         (static_cast<unsigned char>(text[2]) & 0xFCU) == 0xB8U;
}

// Zero if the first byte needs a stand-in.
std::size_t storable_character(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  if (lead < 0x80) return lead == 0 ? 0 : 1;
  const std::string_view character = text.substr(0, std::countl_one(lead));
  return !starts_with_stand_in(text) && valid_utf8(character) == character ? character.size() : 0;
}

}  // namespace

void PostgresValues::add(unsigned type, std::string_view bytes) {
  append_number<4>(bytes_, std::ssize(bytes));
  fields_.push_back({type, bytes_.size(), static_cast<int>(bytes.size())});
  bytes_ += bytes;
}

void PostgresValues::add_null() {
  append_number<4>(bytes_, -1);
  fields_.push_back({kInferred, bytes_.size(), -1});
}

void PostgresValues::add_integer(std::int64_t value) {
  const auto bytes = big_endian<8>(value);
  add(kInt8, {bytes.data(), bytes.size()});
}

void PostgresValues::add_text(std::string_view text) {
  is_plain_ascii(text) ? add(kText, text) : add(kText, stored_form(text));
}

void PostgresValues::add_blob(std::string_view bytes) { add(kBytea, bytes); }

void PostgresValues::clear() {
  fields_.clear();
  bytes_.clear();
}

const char* PostgresValues::data(const Field& field) const {
  return field.size < 0 ? nullptr : bytes_.data() + field.offset;
}

void PostgresValues::copy_to(std::string& rows) const {
  append_number<2>(rows, std::ssize(fields_));
  rows += bytes_;
}

std::string copy_data(std::string_view rows) {
  std::string data = "PGCOPY\n\xFF\r\n";
  data.append(9, '\0');  // The signature's end, no flags and no extension.
  data += rows;
  append_number<2>(data, -1);
  return data;
}

ValueType value_type_of(unsigned postgres_type) {
  constexpr std::array kNumbers{kInt8, kInt4, kInt2, kBool, kNumeric};
  if (std::ranges::find(kNumbers, postgres_type) != kNumbers.end()) return ValueType::integer;
  return postgres_type == kBytea ? ValueType::blob : ValueType::text;
}

std::int64_t integer_of(unsigned postgres_type, std::string_view bytes) {
  if (bytes.empty()) return 0;
  return postgres_type == kNumeric ? whole_part_of_numeric(bytes) : signed_number(bytes);
}

std::string stored_form(std::string_view text) {
  std::string stored;
  while (!text.empty()) {
    const std::size_t size = storable_character(text);
    const auto byte = static_cast<unsigned char>(text.front());
    if (size > 0) {
      stored += text.substr(0, size);
    } else {
      stored += {'\xF4', '\x8F', static_cast<char>(0xB8U | byte >> 6U),
                 static_cast<char>(0x80U | (byte & 0x3FU))};
    }
    text.remove_prefix(std::max<std::size_t>(size, 1));
  }
  return stored;
}

bool may_hold_stand_ins(std::string_view stored) {
  return stored.find('\xF4') != std::string_view::npos;
}

std::string original_form(std::string_view stored) {
  std::string text;
  while (!stored.empty()) {
    const bool stands_in = starts_with_stand_in(stored);
    text += stands_in ? static_cast<char>((stored[2] & 0x3) << 6 | (stored[3] & 0x3F)) : stored[0];
    stored.remove_prefix(stands_in ? 4 : 1);
  }
  return text;
}

}  // namespace weir
