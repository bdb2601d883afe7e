#include <fmt/core.h>

#include "cli/data_options.h"
#include "cli/display.h"
#include "cli/subcommands.h"
#include "transfer/copies.h"

namespace weir::cli {
namespace {

using Copy = std::function<std::vector<CopiedTable>(const CopyProgress&)>;

std::vector<CopiedTable> copy_with_progress(const Copy& copy) {
  Progress progress;
  return copy([&](std::string_view step, std::int64_t rows) { progress.show(step, rows); });
}

Exit run_copy(const Arguments& given, const Copy& copy, const std::string& what_next) {
  json::object rows;
  Table table{{"TABLE", ">ROWS"}};
  for (const CopiedTable& copied : copy_with_progress(copy)) {
    rows[copied.name] = copied.rows;
    if (copied.rows > 0) table.add({copied.name, with_commas(copied.rows)});
  }
  if (print_json(given, json::object{{"rows", rows}})) return Exit::done;
  table.print();
  say("");
  say("Every row was read back and matches its source. " + what_next);
  return Exit::done;
}

Exit run_backup(const Arguments& given) {
  const StoreOptions where{.directory = given.text("data-dir"),
                           .database_url = config_given(given)->database_url};
  const std::string backup = given.text("directory");
  return run_copy(
      given, [&](const CopyProgress& progress) { return back_up(where, backup, progress); },
      fmt::format("To restore it, give {} as --data-dir to `weir {}`.", backup,
                  where.database_url.empty() ? "serve" : "migrate"));
}

Exit run_migrate(const Arguments& given) {
  const std::string url = given.has("to") ? given.text("to") : config_given(given)->database_url;
  if (url.empty()) {
    throw Failure{Exit::bad_usage,
                  "Name the database: with --to, DATABASE_URL, or database_url in --config"};
  }
  const std::string directory = given.text("data-dir");
  return run_copy(
      given, [&](const CopyProgress& progress) { return migrate(directory, url, progress); },
      "Start weir with that database as its database_url.");
}

}  // namespace

Command backup_command() {
  return {.name = "backup",
          .summary = "Copy a gateway's data as it is at one moment, while it serves",
          .footer = "The copy is a data directory, whether the data is in SQLite or PostgreSQL.",
          .options = data_options({{.spelling = "directory",
                                    .help = "Where to put it. It must not exist yet",
                                    .required = true}}),
          .run = run_backup};
}

Command migrate_command() {
  return {.name = "migrate",
          .summary = "Copy a stopped gateway's data directory, or a backup, to PostgreSQL",
          .footer = "It copies all or nothing, and leaves the directory's data as it is.",
          .options = data_options({{"--to", "The database's URL; database_url by default"}}),
          .run = run_migrate};
}

}  // namespace weir::cli
