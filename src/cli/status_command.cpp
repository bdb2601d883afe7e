#include <fmt/core.h>

#include "cli/client.h"
#include "cli/display.h"
#include "cli/subcommands.h"

namespace weir::cli {
namespace {

bool store_is_sound(const json::value& store) { return at(store, "healthy") == true; }
bool deployment_fails(const json::value& deployment) {
  return at(deployment, "state") == "failing";
}

void print_summary(const json::value& node) {
  const json::value& calls = at(node, "calls");
  const json::value& shedding = at(at(node, "load"), "shedding");
  Table table;
  table.add({"Version", fmt::format("{}, up since {}", shown(node, "version"),
                                    shown_time(at(node, "started_at")))});
  table.add({"Calls", fmt::format("{} in flight, {} served, {} failed", shown(calls, "in_flight"),
                                  shown(calls, "served"), shown(calls, "failed"))});
  for (const auto& [code, count] : at(calls, "refused").as_object()) {
    table.add({"Refused", fmt::format("{} {}", shown(count), std::string_view{code})});
  }
  table.add({"Shedding", is_blank(shedding) ? Cell{"nothing"} : Cell{shown(shedding), Tone::bad}});
  for (const json::value& queue : items(at(node, "queues"))) {
    table.add(
        {"Waiting", {shown(queue, "waiting") + " for " + shown(queue, "model"), Tone::warning}});
  }
  for (const json::value& store : items(at(node, "stores"))) {
    const bool is_sound = store_is_sound(store);
    std::string text = fmt::format("{} ({}) is {}", shown(store, "name"), shown(store, "kind"),
                                   is_sound ? "healthy" : "failing");
    if (number_of(at(store, "backlog")) > 0) text += ", backlog " + shown(store, "backlog");
    table.add({"Store", {text, is_sound ? Tone::plain : Tone::bad}});
  }
  table.print();
}

void print_signals(const json::value& load) {
  Table table{{"LOAD", "", ">", ">NOW", ">LIMIT"}};
  for (const json::value& signal : items(at(load, "signals"))) {
    const double percent = number_of(at(signal, "percent"));
    const bool sheds = percent >= number_of(at(at(load, "steps"), "low"));
    table.add({shown(signal, "name"),
               {bar(percent / 100), sheds ? Tone::bad : Tone::good},
               shown(signal, "percent") + "%",
               shown(signal, "value"),
               shown(signal, "limit")});
  }
  table.print();
}

void print_deployments(const json::value& deployments) {
  Table table{{"MODEL", "SERVED BY", "STATE", ">IN FLIGHT", ">USUAL TIME", "ID"}};
  for (const json::value& row : items(deployments)) {
    Tone tone = at(row, "state") == "healthy" ? Tone::good : Tone::warning;
    if (deployment_fails(row)) tone = Tone::bad;
    const double seconds = number_of(at(row, "usual_seconds"));
    table.add({shown(row, "model_name"),
               shown(row, "provider") + "/" + shown(row, "model"),
               {shown(row, "state"), tone},
               shown(row, "in_flight"),
               seconds > 0 ? fmt::format("{:.2f} s", seconds) : "-",
               shown(row, "id")});
  }
  table.print("No deployments.");
}

Exit run_status(const Arguments& given) {
  const json::value node = Client{given}.get("/load");
  if (!print_json(given, node)) {
    print_summary(node);
    say("");
    print_signals(at(node, "load"));
    say("");
    print_deployments(at(node, "deployments"));
  }
  const bool is_well = is_blank(at(at(node, "load"), "shedding")) &&
                       std::ranges::all_of(items(at(node, "stores")), store_is_sound) &&
                       std::ranges::none_of(items(at(node, "deployments")), deployment_fails);
  return is_well ? Exit::done : Exit::failed;
}

}  // namespace

Command status_command() {
  return {.name = "status",
          .summary = "Show a gateway's load, queues, deployments and stores",
          .footer = "Exits with 1 while calls are shed, or a store or a deployment is failing.",
          .options = client_options(),
          .run = run_status};
}

}  // namespace weir::cli
