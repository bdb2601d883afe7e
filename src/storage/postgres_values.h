#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "storage/database.h"

// Values in PostgreSQL's binary format.
namespace weir {

// The values of one statement or row, each after its length, as COPY takes them.
class PostgresValues {
 public:
  struct Field {
    unsigned type;
    std::size_t offset;
    int size;  // -1 for NULL.
  };

  void add_null();
  void add_integer(std::int64_t value);
  void add_text(std::string_view text);
  void add_blob(std::string_view bytes);
  void clear();

  [[nodiscard]] const std::vector<Field>& fields() const { return fields_; }
  [[nodiscard]] const char* data(const Field& field) const;
  // Adds them as one row to the data of a COPY.
  void copy_to(std::string& rows) const;

 private:
  void add(unsigned type, std::string_view bytes);

  std::vector<Field> fields_;
  std::string bytes_;
};

// Puts the head and the end of a COPY around its rows.
std::string copy_data(std::string_view rows);

ValueType value_type_of(unsigned postgres_type);
std::int64_t integer_of(unsigned postgres_type, std::string_view bytes);

// PostgreSQL's text cannot hold NUL or invalid UTF-8, and callers can send both. Each such byte is
// stored as a character from U+10FE00 on, which is for private use, and so comes back unchanged.
std::string stored_form(std::string_view text);
bool may_hold_stand_ins(std::string_view stored);
std::string original_form(std::string_view stored);

}  // namespace weir
