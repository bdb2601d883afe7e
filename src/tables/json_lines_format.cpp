#include <fmt/format.h>
#include <simdjson.h>

#include <algorithm>

#include "tables/formats.h"

namespace weir::tables {
namespace {

namespace dom = simdjson::dom;

// Where a provider's reply keeps its counts.
bool holds_columns(std::string_view name) { return name == "usage" || name.ends_with("_details"); }

std::string cell_text(dom::element value) {
  if (value.is_null()) return {};
  if (value.is_string()) return std::string{trimmed(value.get_string().value_unsafe())};
  if (value.is_int64()) return std::to_string(value.get_int64().value_unsafe());
  if (value.is_double() && !value.is_uint64()) {
    return fmt::to_string(value.get_double().value_unsafe());
  }
  return simdjson::minify(value);
}

class JsonLinesFormat final : public Format {
 public:
  JsonLinesFormat(std::span<const Layout> layouts, DateOrder date_order, const RowVisitor& visit)
      : layouts_{layouts}, spelling_{date_order}, visit_{visit} {}

  Result<> take(std::string_view line, std::int64_t number) override {
    if (is_filler(line)) return {};
    line = trimmed(line);
    if (line.ends_with(',')) line.remove_suffix(1);
    dom::object object;
    if (const auto failure = parser_.parse(line.data(), line.size()).get(object)) {
      return line_error(number, fmt::format("this is not one whole JSON object ({})",
                                            simdjson::error_message(failure)));
    }
    names_.clear();
    values_.clear();
    collect(object);
    if (!fit_ || !std::ranges::equal(names_, fitted_names_)) refit();
    if (!fit_->problem.empty()) return line_error(number, "the object " + fit_->problem);

    texts_.clear();
    for (const std::optional<std::size_t> place : fit_->places) {
      texts_.push_back(place ? cell_text(values_[*place]) : "");
    }
    cells_.assign(texts_.begin(), texts_.end());
    Row row{layouts_, layout(), cells_, number, spelling_};
    visit_(row);
    return row.verdict();
  }

  Result<> finish() override { return {}; }
  [[nodiscard]] std::size_t layout() const override { return fit_ ? fit_->layout : 0; }

 private:
  void collect(dom::object object) {
    objects_.assign({object});
    while (!objects_.empty()) {
      const dom::object next = objects_.back();
      objects_.pop_back();
      for (const auto [name, value] : next) {
        if (value.is_object() && holds_columns(name)) {
          objects_.push_back(value.get_object().value_unsafe());
        } else {
          names_.push_back(name);
          values_.push_back(value);
        }
      }
    }
  }

  // The first object decides the layout.
  void refit() {
    fitted_names_.assign(names_.begin(), names_.end());
    const std::size_t chosen = fit_ ? fit_->layout : best_fit(layouts_, fitted_names_).layout;
    fit_ = fit_names(layouts_[chosen], fitted_names_);
    fit_->layout = chosen;
  }

  std::span<const Layout> layouts_;
  Spelling spelling_;
  const RowVisitor& visit_;
  dom::parser parser_;
  std::optional<Fit> fit_;
  std::vector<std::string> fitted_names_;
  // Of one line, and kept for their memory.
  std::vector<dom::object> objects_;
  std::vector<std::string_view> names_;
  std::vector<dom::element> values_;
  std::vector<std::string> texts_;
  std::vector<std::string_view> cells_;
};

}  // namespace

std::unique_ptr<Format> json_lines_format(std::span<const Layout> layouts, DateOrder date_order,
                                          const RowVisitor& visit) {
  return std::make_unique<JsonLinesFormat>(layouts, date_order, visit);
}

}  // namespace weir::tables
