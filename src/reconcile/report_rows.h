#pragma once

#include "reconcile/report.h"
#include "storage/database.h"

// Reports as rows of the `reconciliations` table, from which any node can answer.
namespace weir::reconcile {

// A report as JSON text, made before it goes to the writer.
struct ReportText {
  std::string summary;
  std::string findings = "[]";
};

void insert_report(Database& db, const Report& report);
void update_report(Database& db, std::string_view id, const ReportText& text, Time now);

Result<std::string> find_report(Database& db, std::string_view id, Time now);
json::array newest_reports(Database& db, std::int64_t limit, Time now);
std::optional<Time> last_scheduled_start(Database& db);

}  // namespace weir::reconcile
