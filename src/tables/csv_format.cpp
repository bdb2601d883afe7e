#include <csv.h>
#include <fmt/format.h>

#include <algorithm>

#include "tables/formats.h"

namespace weir::tables {
namespace {

constexpr std::int64_t kTitleLinesMax = 100;

// Cuts lines into cells.
class CellCutter {
 public:
  explicit CellCutter(char separator) {
    csv_init(&parser_, CSV_STRICT);
    csv_set_delim(&parser_, separator);
  }
  CellCutter(const CellCutter&) = delete;
  CellCutter& operator=(const CellCutter&) = delete;
  ~CellCutter() { csv_free(&parser_); }

  // False if a quote is out of place.
  bool take(std::string_view line) {
    if (!in_row_) {
      count_ = 0;
      row_bytes_ = 0;
    }
    in_row_ = true;
    row_bytes_ += line.size() + 1;
    return parse(line) && parse("\n");
  }

  // Whether a quoted cell runs on into the next line.
  [[nodiscard]] bool in_row() const { return in_row_; }
  [[nodiscard]] std::size_t row_bytes() const { return row_bytes_; }
  [[nodiscard]] std::span<const std::string> cells() const { return {cells_.data(), count_}; }

 private:
  bool parse(std::string_view text) {
    const auto end_cell = [](void* bytes, std::size_t size, void* cutter) {
      auto& self = *static_cast<CellCutter*>(cutter);
      if (self.count_ == self.cells_.size()) self.cells_.emplace_back();
      self.cells_[self.count_++] = trimmed({static_cast<const char*>(bytes), size});
    };
    const auto end_row = [](int /*last*/, void* cutter) {
      static_cast<CellCutter*>(cutter)->in_row_ = false;
    };
    return csv_parse(&parser_, text.data(), text.size(), end_cell, end_row, this) == text.size();
  }

  csv_parser parser_{};
  std::vector<std::string> cells_;  // Kept from row to row, for their memory.
  std::size_t count_ = 0;
  std::size_t row_bytes_ = 0;
  bool in_row_ = false;
};

std::span<const std::string> without_empty_end(std::span<const std::string> cells) {
  while (!cells.empty() && cells.back().empty()) cells = cells.first(cells.size() - 1);
  return cells;
}

bool is_total(std::string_view label) {
  constexpr std::size_t kLabelBytesMax = 12;
  if (label.size() > kLabelBytesMax) return false;
  const std::string name = plain_name(label);
  return name == "total" || name == "totals" || name == "grandtotal" || name == "sum";
}

class CsvFormat final : public Format {
 public:
  CsvFormat(std::span<const Layout> layouts, DateOrder date_order, const RowVisitor& visit)
      : layouts_{layouts}, spelling_{date_order}, visit_{visit} {}

  Result<> take(std::string_view line, std::int64_t number) override {
    if (!cutter_) return seek_header(line, number);
    if (!cutter_->in_row()) {
      if (trimmed(line).empty()) return {};
      row_line_ = number;
    }
    if (!cutter_->take(line)) {
      return line_error(row_line_,
                        "a quote is out of place. Quote the whole cell, and double the "
                        "quotes inside it");
    }
    if (!cutter_->in_row()) return end_row(cutter_->cells());
    return cutter_->row_bytes() > kRowBytesMax ? finish() : Result<>{};
  }

  Result<> finish() override {
    if (!cutter_) return no_header();
    if (cutter_->in_row()) return line_error(row_line_, "a quote is never closed");
    return {};
  }

  [[nodiscard]] std::size_t layout() const override { return fit_.layout; }

 private:
  // The header is the first line that names the columns, and it shows the separator too.
  Result<> seek_header(std::string_view line, std::int64_t number) {
    for (const char separator : {',', ';', '\t', '|'}) {
      auto cutter = std::make_unique<CellCutter>(separator);
      if (!cutter->take(line) || cutter->in_row()) continue;
      Fit fit = best_fit(layouts_, cutter->cells());
      if (fit.found > 0 && (fit_.found == 0 || fit.beats(fit_))) {
        fit_ = std::move(fit);
        row_line_ = number;
        if (!fit_.problem.empty()) continue;
        const auto names = without_empty_end(cutter->cells());
        header_.assign(names.begin(), names.end());
        header_cells_ = cutter->cells().size();
        spelling_.may_have_decimal_comma = separator != ',';
        cutter_ = std::move(cutter);
        return {};
      }
    }
    return number < kTitleLinesMax ? Result<>{} : no_header();
  }

  [[nodiscard]] Error no_header() const {
    if (fit_.found > 0) return line_error(row_line_, "the header " + fit_.problem);
    std::vector<std::string_view> needed;
    for (const Column& column : layouts_.front().columns) {
      if (column.required) needed.push_back(column.names.front());
    }
    return line_error(1, fmt::format("the file is not JSON Lines, nor CSV with a header such as {}",
                                     fmt::join(needed, ",")));
  }

  [[nodiscard]] bool holds_no_data(std::span<const std::string> filled) const {
    if (filled.empty() || (filled.size() == 1 && is_filler(filled.front()))) return true;
    // A user or a project may be called Total, but its row has an id or a time as well.
    const std::size_t place = fit_.places.front().value_or(0);
    const bool is_named = place > 0 && place < filled.size() && !filled[place].empty();
    return (is_total(filled.front()) && !is_named) || std::ranges::equal(filled, header_);
  }

  Result<> end_row(std::span<const std::string> cells) {
    const auto filled = without_empty_end(cells);
    if (holds_no_data(filled)) return {};
    if (filled.size() > header_cells_ ||
        (cells.size() < header_.size() && !layouts_[fit_.layout].has_short_rows)) {
      return line_error(row_line_, fmt::format("the row has {} cells and the header has {}",
                                               cells.size(), header_.size()));
    }
    in_order_.clear();
    for (const std::optional<std::size_t> place : fit_.places) {
      in_order_.push_back(place && *place < cells.size() ? cells[*place] : std::string_view{});
    }
    Row row{layouts_, fit_.layout, in_order_, row_line_, spelling_};
    visit_(row);
    return row.verdict();
  }

  std::span<const Layout> layouts_;
  Spelling spelling_;
  const RowVisitor& visit_;
  Fit fit_;                             // Until the header is found, the nearest miss.
  std::unique_ptr<CellCutter> cutter_;  // Null until then.
  std::vector<std::string> header_;
  std::size_t header_cells_ = 0;  // With those at its end that have no name.
  std::int64_t row_line_ = 0;
  std::vector<std::string_view> in_order_;
};

}  // namespace

std::unique_ptr<Format> csv_format(std::span<const Layout> layouts, DateOrder date_order,
                                   const RowVisitor& visit) {
  return std::make_unique<CsvFormat>(layouts, date_order, visit);
}

}  // namespace weir::tables
