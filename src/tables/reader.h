#pragma once

#include <memory>

#include "tables/formats.h"
#include "tables/text_decoder.h"

namespace weir::tables {

// Reads CSV or JSON Lines as it arrives, keeping one row at a time. An error names its line, and
// ends the reading.
class Reader {
 public:
  // The file must fit one of the layouts, which must outlive the reader.
  Reader(std::span<const Layout> layouts, RowVisitor visit, DateOrder date_order = {})
      : layouts_{layouts}, visit_{std::move(visit)}, date_order_{date_order} {}

  Result<> feed(std::string_view bytes);
  // Gives the place of the layout that the file has.
  Result<std::size_t> finish();

 private:
  Result<> take(std::string_view line);

  std::span<const Layout> layouts_;
  RowVisitor visit_;
  DateOrder date_order_;
  TextDecoder decoder_;
  std::unique_ptr<Format> format_;  // Null until a line shows which it is.
  std::string unfinished_;
  bool after_return_ = false;
  std::int64_t line_ = 0;
};

}  // namespace weir::tables
