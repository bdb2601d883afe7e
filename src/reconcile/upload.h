#pragma once

#include "reconcile/request_log.h"
#include "reconcile/run.h"
#include "reconcile/usage_export.h"
#include "tables/reader.h"

namespace weir::reconcile {

// A file to reconcile with, of whichever kind its header shows. All of it is read before any of it
// is used, so a broken file books nothing.
class Upload {
 public:
  explicit Upload(tables::DateOrder date_order);

  Result<> feed(std::string_view bytes) { return reader_.feed(bytes); }
  Result<> finish();

  // The rest is for a file that has been finished.
  [[nodiscard]] Source source() const { return source_; }
  Task<> check(Run& run);

 private:
  void add(tables::Row& row);

  tables::Reader reader_;
  Source source_ = Source::request_log;
  RequestLog log_;
  UsageExport export_;
};

}  // namespace weir::reconcile
