#include <fmt/core.h>

#include "cli/display.h"
#include "cli/long_job.h"
#include "cli/subcommands.h"
#include "cli/terms.h"

namespace weir::cli {
namespace {

Form booking_form() {
  using enum Option::Kind;
  return {{"apply", {"--apply", "Return what was overcharged; without it nothing changes", flag}},
          {"undercharges", {"--undercharges", "With --apply, also charge what was missed", flag}},
          {"limit", {"--limit", "How many findings of each kind to list", integer}}};
}

Form comparison_form() {
  return Form{{"from", {"--from", "The first time to check; a day ago, or the file's first"}},
              {"to", {"--to", "The end, which is not included"}},
              {"model", {"--model", "Only this model"}},
              {"complete",
               {"--complete", "The file has every call from --from to --to", Option::Kind::flag}},
              {"date_order", one_of("--date-order", "For dates such as 01/02/2027",
                                    {"day_first", "month_first"})}} +
         booking_form();
}

Form repricing_form() {
  using enum Option::Kind;
  return Form{{"model", required("model", "The model, by the name that callers use")},
              {"from", required("--from", "When the wrong price began")},
              {"to", required("--to", "When it ended")},
              {"input_cost_per_token",
               {"--input-cost-per-token", "In dollars; today's by default", number}},
              {"output_cost_per_token", {"--output-cost-per-token", "Likewise", number}}} +
         booking_form();
}

std::string shown_sum(const json::value& sum) {
  const json::value& count = at(sum, sum.as_object().contains("count") ? "count" : "entries");
  return fmt::format("{} {}, {} tokens, {}", shown(count),
                     number_of(count) == 1 ? "entry" : "entries", shown(sum, "tokens"),
                     shown_dollars(at(sum, "usd")));
}

Cell verdict_of(const json::value& report) {
  if (at(report, "state") != "done") return {shown(report, "state"), Tone::warning};
  json::array counts;
  for (const auto& [kind, count] : at(report, "counts").as_object()) {
    if (number_of(count) > 0)
      counts.emplace_back(fmt::format("{} {}", shown(count), std::string_view{kind}));
  }
  return at(report, "clean") == true ? Cell{"clean", Tone::good} : Cell{shown(counts), Tone::bad};
}

void print_findings(const json::value& report) {
  Table table{{"FINDING", ">LINE", "REQUEST", "MODEL", ""}};
  for (const json::value& finding : items(at(report, "findings"))) {
    table.add({shown(finding, "kind"), shown(finding, "line"),
               shown(finding, at(finding, "request_id").is_null() ? "entry_id" : "request_id"),
               shown(finding, "model"), shown(finding, "message")});
  }
  table.print();
  if (number_of(at(report, "findings_omitted")) > 0)
    say(fmt::format("And {} more.", shown(report, "findings_omitted")));
  if (!table.empty()) say("");
}

void print_report(const Arguments& given, const json::value& report) {
  if (print_json(given, report)) return;
  print_findings(report);
  Table table;
  add_members(table, report, {"id", "source", "from", "to", "error"});
  for (const char* sum : {"checked", "overcharged", "undercharged", "booked"}) {
    if (at(report, sum).is_object()) table.add({{sum, Tone::faint}, shown_sum(at(report, sum))});
  }
  table.add({{"result", Tone::faint}, verdict_of(report)});
  for (const json::value& remark : items(at(report, "notes")))
    table.add({{"note", Tone::faint}, shown(remark)});
  table.print();
}

Exit conclude_check(const Arguments& given, const Client& client, const json::value& begun) {
  const json::value report = follow_job(client, begun, "/reconcile/" + escaped(shown(begun, "id")));
  print_report(given, report);
  if (at(report, "clean") == true || given.has("apply")) return Exit::done;
  note("Nothing was changed. --apply returns what was overcharged.");
  return Exit::failed;
}

Exit run_reconcile(const Arguments& given) {
  const Client client{given};
  json::object options = comparison_form().read(given);
  options["background"] = true;
  if (!given.has("file")) return conclude_check(given, client, client.post("/reconcile", options));
  const std::string file = read_file(given.text("file"));
  const auto upload = [&] {
    Progress progress;
    progress.show(fmt::format("sending {} bytes", with_commas(std::ssize(file))));
    return client.fetch_json({"POST", "/reconcile", options, file, "application/octet-stream"});
  };
  return conclude_check(given, client, upload());
}

Exit run_reprice(const Arguments& given) {
  const Client client{given};
  json::object body = repricing_form().read(given);
  body["background"] = true;
  return conclude_check(given, client, client.post("/reconcile/reprice", body));
}

Exit list_reports(const Arguments& given) {
  const json::value reply = Client{given}.get("/reconcile");
  if (print_json(given, reply)) return Exit::done;
  Table table{{"REPORT", "STARTED", "SOURCE", "TRIGGER", ">BOOKED", "RESULT"}};
  for (const json::value& report : items(at(reply, "data"))) {
    table.add({shown(report, "id"), shown_time(at(report, "started_at")), shown(report, "source"),
               shown(report, "trigger"), shown_dollars(at(at(report, "booked"), "usd")),
               verdict_of(report)});
  }
  table.print("No reports.");
  return Exit::done;
}

Exit show_report(const Arguments& given) {
  print_report(given, Client{given}.get("/reconcile/" + escaped(given.text("id"))));
  return Exit::done;
}

}  // namespace

Command reconcile_command() {
  return {.name = "reconcile",
          .summary = "Find wrong charges, and put them right",
          .footer =
              "With no file it checks weir against itself. Without --apply it exits with 1 if it "
              "finds anything.\n\n"
              "Examples:\n  weir reconcile\n  weir reconcile provider-log.csv --apply",
          .options = comparison_form().options(
              {{"file", "A request log or a provider's export; - for standard input"}}),
          .run = run_reconcile,
          .subcommands = {
              {"reprice", "Charge a model's calls again at the right price", "",
               repricing_form().options(), run_reprice},
              {"list", "List the latest reports", "", client_options(), list_reports},
              {"show", "Show one report", "", client_options({required("id", "The report")}),
               show_report},
          }};
}

}  // namespace weir::cli
