#include "reconcile/report_rows.h"

#include <fmt/core.h>

namespace weir::reconcile {
namespace {

constexpr std::int64_t kReportsKept = 200;
// A run writes of its progress far more often than this.
constexpr Micros kSilenceMax = std::chrono::minutes{2};

// From a row that starts with `summary` and `heard_at`.
json::object read_summary(const Rows& row, Time now) {
  json::object summary = stored_object(row.text(0));
  if (text_in(summary, "state") == "running" && now - row.time(1) > kSilenceMax) {
    summary["state"] = "failed";
    summary["error"] = "The gateway stopped. Run it again: nothing is booked twice.";
  }
  return summary;
}

}  // namespace

void insert_report(Database& db, const Report& report) {
  db.execute(
      "INSERT INTO reconciliations (id, started_at, scheduled, heard_at, summary, findings) "
      "VALUES (?, ?, ?, ?, ?, '[]')",
      report.id, report.started_at, std::int64_t{report.options.scheduled ? 1 : 0},
      report.started_at, json_text(report.summary()));
  db.execute(
      "DELETE FROM reconciliations WHERE number <= (SELECT max(number) FROM reconciliations) - ?",
      kReportsKept);
}

void update_report(Database& db, std::string_view id, const ReportText& text, Time now) {
  db.execute("UPDATE reconciliations SET heard_at = ?, summary = ?, findings = ? WHERE id = ?", now,
             text.summary, text.findings, id);
}

Result<std::string> find_report(Database& db, std::string_view id, Time now) {
  Rows row = db.query("SELECT summary, heard_at, findings FROM reconciliations WHERE id = ?", id);
  if (!row.next()) return Error{Cause::not_found, "There is no such reconciliation"};
  std::string text = json_text(read_summary(row, now));
  text.pop_back();
  return fmt::format(R"({},"findings":{}}})", text, row.text(2));
}

json::array newest_reports(Database& db, std::int64_t limit, Time now) {
  json::array reports;
  Rows rows =
      db.query("SELECT summary, heard_at FROM reconciliations ORDER BY number DESC LIMIT ?", limit);
  while (rows.next()) reports.push_back(read_summary(rows, now));
  return reports;
}

std::optional<Time> last_scheduled_start(Database& db) {
  Rows row = db.query(
      "SELECT started_at FROM reconciliations WHERE scheduled = 1 ORDER BY number DESC LIMIT 1");
  return row.next() ? std::optional{row.time(0)} : std::nullopt;
}

}  // namespace weir::reconcile
