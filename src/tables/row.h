#pragma once

#include <functional>
#include <optional>
#include <span>

#include "core/units.h"
#include "tables/layout.h"
#include "tables/spellings.h"

namespace weir::tables {

// One row, read by the place of a column in the layout. A cell that is empty or wrong reads as
// empty; if it is wrong, or required, the file is refused once the visitor returns.
class Row {
 public:
  // `cells` has one for each column of the layout.
  Row(std::span<const Layout> layouts, std::size_t layout, std::span<const std::string_view> cells,
      std::int64_t line, Spelling& spelling)
      : layouts_{layouts}, layout_{layout}, cells_{cells}, line_{line}, spelling_{spelling} {}

  [[nodiscard]] std::size_t layout() const { return layout_; }
  [[nodiscard]] std::int64_t line() const { return line_; }
  [[nodiscard]] bool has(std::size_t column) const { return !cells_[column].empty(); }

  // Trimmed, and not known to be UTF-8. A JSON array comes as JSON.
  std::string_view text(std::size_t column);
  std::optional<std::int64_t> count(std::size_t column, std::int64_t most = kAmountMax);
  std::optional<double> number(std::size_t column);
  std::optional<Time> time(std::size_t column);

  // `problem` reads on from the column's name and value: "is too large".
  void fail(std::size_t column, std::string_view problem);
  [[nodiscard]] const Result<>& verdict() const { return verdict_; }

 private:
  template <typename T>
  std::optional<T> read(std::size_t column, Result<T> (*reader)(std::string_view, Spelling));

  std::span<const Layout> layouts_;
  std::size_t layout_;
  std::span<const std::string_view> cells_;
  std::int64_t line_;
  Spelling& spelling_;  // The file's: a row may settle it for later ones.
  Result<> verdict_;
};

using RowVisitor = std::function<void(Row&)>;

// "Line 7: ...".
Error line_error(std::int64_t line, std::string_view problem);

// Without the spaces around it, or the NULs that pad a field of fixed width.
std::string_view trimmed(std::string_view text);

}  // namespace weir::tables
