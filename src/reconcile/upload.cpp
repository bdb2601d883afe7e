#include "reconcile/upload.h"

#include "reconcile/checks.h"

namespace weir::reconcile {
namespace {

constexpr std::array kFileSources{Source::request_log, Source::openai_export,
                                  Source::anthropic_export};

// In the order of kFileSources.
std::span<const tables::Layout> file_layouts() {
  static const std::array kLayouts{RequestLog::layout(), UsageExport::openai_layout(),
                                   UsageExport::anthropic_layout()};
  return kLayouts;
}

}  // namespace

Upload::Upload(tables::DateOrder date_order)
    : reader_{file_layouts(), [this](tables::Row& row) { add(row); }, date_order} {}

void Upload::add(tables::Row& row) {
  const Source source = kFileSources.at(row.layout());
  if (source == Source::request_log) log_.add(row);
  if (source == Source::openai_export) export_.add_openai(row);
  if (source == Source::anthropic_export) export_.add_anthropic(row);
}

Result<> Upload::finish() {
  const Result<std::size_t> layout = reader_.finish();
  if (!layout) return layout.error();
  source_ = kFileSources.at(*layout);
  return export_.finish();
}

Task<> Upload::check(Run& run) {
  return source_ == Source::request_log ? check_log(run, log_) : check_export(run, export_);
}

}  // namespace weir::reconcile
