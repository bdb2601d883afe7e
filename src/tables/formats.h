#pragma once

#include <memory>

#include "tables/row.h"

namespace weir::tables {

// Of a line, and of a row that runs over several.
inline constexpr std::size_t kRowBytesMax = std::size_t{16} << 20U;

// Makes rows of a file's lines, which come without their ends.
class Format {
 public:
  virtual ~Format() = default;
  virtual Result<> take(std::string_view line, std::int64_t number) = 0;
  virtual Result<> finish() = 0;
  [[nodiscard]] virtual std::size_t layout() const = 0;
};

// The layouts and the visitor must outlive the format.
std::unique_ptr<Format> csv_format(std::span<const Layout> layouts, DateOrder date_order,
                                   const RowVisitor& visit);
std::unique_ptr<Format> json_lines_format(std::span<const Layout> layouts, DateOrder date_order,
                                          const RowVisitor& visit);

// Whether a line is blank, a comment or a code fence.
bool is_filler(std::string_view line);

}  // namespace weir::tables
