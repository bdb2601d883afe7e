#include "reconcile/upload.h"

#include "core/text.h"
#include "fuzz.h"

namespace weir::fuzz {
namespace {

using reconcile::RequestLog;

// What the reader has to say against the file, if anything.
template <typename Reader>
std::string refusal_of(Reader& reader, const std::vector<std::string_view>& pieces) {
  for (const std::string_view piece : pieces) {
    const Result<> fed = reader.feed(ExactCopy{piece}.view());
    if (!fed) return fed.error().message;
  }
  const auto finished = reader.finish();
  return finished ? "" : finished.error().message;
}

auto rows_logged(const std::vector<std::string_view>& pieces) {
  static const std::array kLayouts{RequestLog::layout()};
  RequestLog log;
  tables::Reader reader{kLayouts, [&](tables::Row& row) { log.add(row); }};
  std::vector<std::tuple<std::string, std::string, int, int, Time, Nanodollars, unsigned>> rows;
  if (!refusal_of(reader, pieces).empty()) return rows;
  for (const RequestLog::Row& row : log.rows()) {
    require(row.input >= 0 && row.output >= 0 && row.cached <= row.input);
    require(row.cost >= RequestLog::kUnsaid && !log.id_of(row).empty());
    rows.emplace_back(log.id_of(row), log.model_of(row), row.input, row.output, row.time, row.cost,
                      row.line);
  }
  return rows;
}

}  // namespace

// The input is a file to reconcile with: a log of requests, or a provider's export.
void fuzz_upload(std::string_view input) {
  const std::vector<std::string_view> pieces = pieces_of(input);
  reconcile::Upload at_once{tables::DateOrder::day_first};
  reconcile::Upload in_pieces{tables::DateOrder::day_first};
  const std::string refusal = refusal_of(at_once, {input});
  require(refusal.empty() == refusal_of(in_pieces, pieces).empty(), refusal);
  require(valid_utf8(refusal) == refusal, refusal);
  require(rows_logged({input}) == rows_logged(pieces));
}

}  // namespace weir::fuzz
