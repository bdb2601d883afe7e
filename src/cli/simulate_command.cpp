#include <fmt/core.h>

#include <filesystem>

#include "cli/client.h"
#include "cli/data_options.h"
#include "cli/display.h"
#include "cli/subcommands.h"
#include "cli/terms.h"
#include "config/setting.h"
#include "routing/router.h"
#include "simulation/simulation.h"
#include "simulation/trace_workload.h"

namespace weir::cli {
namespace {

// Each option that chooses among the ledger's calls, with its field in POST /simulate.
constexpr std::array<std::pair<std::string_view, std::string_view>, 7> kLedgerOptions{
    {{"from", "from"},
     {"to", "to"},
     {"on-plan", "on_plan"},
     {"key", "key"},
     {"user", "user_id"},
     {"team", "team_id"},
     {"customer", "customer_id"}}};

template <typename T>
T usable(Result<T> result, const std::string& file) {
  if (!result) throw Failure{Exit::failed, file + ": " + result.error().message};
  return std::move(result).value();
}

json::value plan_in_file(const std::string& file) {
  config::Report report{file};
  const std::optional<config::Node> document = config::parse_document(read_file(file), report);
  json::value fields = document ? config::Setting{*document, report}.json() : json::value();
  if (report.has_errors()) throw Failure{Exit::failed, report.errors().front()};
  if (fields.is_object()) fields.get_object().emplace("name", file);
  usable(simulation::read_proposed_plan(fields), file);
  return fields;
}

// Its fields, or else its name, which only the gateway knows.
json::value proposed_plan(const Arguments& given, const Config* config) {
  const std::string plan = given.text("plan");
  if (config != nullptr && config->plans.contains(plan)) {
    json::object fields = plan_json(config->plans.at(plan));
    fields["name"] = plan;
    return fields;
  }
  const std::filesystem::path path{plan};
  const bool is_file = plan == "-" || path.extension() == ".yaml" || path.extension() == ".yml" ||
                       path.extension() == ".json" ||
                       (std::filesystem::exists(path) && !std::filesystem::is_directory(path));
  return is_file ? plan_in_file(plan) : json::value(plan);
}

simulation::SimulationOptions simulation_options(const Arguments& given) {
  simulation::SimulationOptions options{
      .top = given.integer("top", 0, simulation::kSimulatedOwnersShownMax),
      .now = SystemClock{}.now()};
  if (given.has("max-tokens")) options.max_tokens = given.integer("max-tokens", 1, INT32_MAX);
  return options;
}

json::value replay_trace(const Arguments& given) {
  for (const auto& [option, field] : kLedgerOptions) {
    if (!given.has(option)) continue;
    throw Failure{Exit::bad_usage, fmt::format("--{} is for the ledger, and not a trace", option)};
  }
  const std::string file = given.text("trace");
  const std::shared_ptr<const Config> config = config_given(given);
  json::value fields = proposed_plan(given, config.get());
  if (fields.is_string()) fields = Client{given}.get("/plans/" + escaped(given.text("plan")));
  const Plan plan = usable(simulation::read_proposed_plan(fields), given.text("plan"));
  simulation::Proposal proposal{*config, plan};
  simulation::Workload workload;
  const simulation::TraceOptions options{simulation::owner_scope(given.text("scope")),
                                         given.text("model"), given.text("time-unit"),
                                         given.text("date-order")};
  usable(read_workload(workload, read_file(file), proposal, options), file);
  Router router;
  const auto catalogue = Catalogue::build(config, {}, router).value();
  return usable(simulate(workload, plan, *catalogue, simulation_options(given)), file);
}

json::value replay_ledger(const Arguments& given) {
  if (given.has("model") || given.has("time-unit") || given.has("date-order")) {
    throw Failure{Exit::bad_usage, "--model, --time-unit and --date-order are for a trace"};
  }
  const auto config = given.has("config") ? config_given(given) : nullptr;
  const simulation::SimulationOptions options = simulation_options(given);
  json::object body{{"plan", proposed_plan(given, config.get())}, {"top", options.top}};
  if (options.max_tokens) body["max_tokens"] = *options.max_tokens;
  if (given.has("scope")) body["scope"] = given.text("scope");
  for (const auto& [option, field] : kLedgerOptions) {
    if (given.has(option)) body[field] = given.text(option);
  }
  const Client client{given};
  if (given.has("key")) body["key"] = find_key(client, given.text("key"));
  return client.post("/simulate", body);
}

double refused_share(const json::value& counts) {
  return number_of(at(counts, "refused")) / number_of(at(counts, "calls"));
}

void print_simulation_totals(const json::value& report) {
  const json::value& served = at(report, "served");
  const json::value& offered = at(report, "offered");
  Table table;
  table.add({"Plan", shown(report, "plan")});
  table.add({"Calls",
             fmt::format("{}, from {} to {}", shown(report, "calls"),
                         shown_time(at(report, "first_at")), shown_time(at(report, "last_at")))});
  table.add({"Refused",
             {fmt::format("{} ({:.1f}%)", shown(report, "refused"), 100 * refused_share(report)),
              refused_share(report) > 0 ? Tone::bad : Tone::good}});
  table.add(
      {"Owners refused", shown(report, "owners_refused") + " of " + shown(report, "owners_total")});
  table.add({"Cut short", shown(report, "shortened")});
  table.add({"Delayed", shown(report, "delayed")});
  table.add({"Tokens served", shown(served, "tokens") + " of " + shown(offered, "tokens")});
  if (number_of(at(offered, "usd")) > 0) {
    table.add(
        {"Spend", shown_dollars(at(served, "usd")) + " of " + shown_dollars(at(offered, "usd"))});
  }
  table.print();
}

std::string obstacle_text(const json::value& hit) {
  return shown(hit, is_blank(at(hit, "limit")) ? "code" : "limit");
}

void print_obstacles(const json::value& report) {
  Table table{{"LIMIT", "MODE", "CODE", ">CALLS", ">OWNERS", "FIRST", "LAST"}};
  for (const json::value& hit : items(at(report, "limits"))) {
    table.add({shown(hit, "limit"), shown(hit, "mode"), shown(hit, "code"), shown(hit, "calls"),
               shown(hit, "owners"), shown_time(at(hit, "first_at")),
               shown_time(at(hit, "last_at"))});
  }
  if (table.empty()) return;
  say("");
  table.print();
}

void print_owners_hit(const json::value& report) {
  Table table{{"OWNER", ">CALLS", ">REFUSED", ">CUT SHORT", ">DELAYED", "MOSTLY BY", "FIRST"}};
  for (const json::value& owner : items(at(report, "owners"))) {
    const json::array& hits = items(at(owner, "limits"));
    const json::value hit = hits.empty() ? json::value() : hits.front();
    const std::string name = shown(owner, is_blank(at(owner, "alias")) ? "id" : "alias");
    table.add({is_blank(at(owner, "id")) ? "(unnamed)" : shown(owner, "scope") + " " + name,
               shown(owner, "calls"), shown(owner, "refused"), shown(owner, "shortened"),
               shown(owner, "delayed"), obstacle_text(hit), shown_time(at(hit, "first_at"))});
  }
  if (table.empty()) return;
  say("");
  table.print();
}

void print_refusals_over_time(const json::value& report) {
  if (refused_share(report) == 0) return;
  Table table{{"FROM", ">CALLS", ">REFUSED", ""}};
  for (const json::value& step : items(at(report, "timeline"))) {
    table.add({shown_time(at(step, "start")), shown(step, "calls"), shown(step, "refused"),
               bar(refused_share(step))});
  }
  say("");
  table.print();
}

Exit run_simulate(const Arguments& given) {
  const json::value report = given.has("trace") ? replay_trace(given) : replay_ledger(given);
  if (print_json(given, report)) return Exit::done;
  if (number_of(at(report, "calls")) == 0) {
    say("There are no calls to replay.");
  } else {
    print_simulation_totals(report);
    print_obstacles(report);
    print_owners_hit(report);
    print_refusals_over_time(report);
  }
  if (number_of(at(report, "skipped")) > 0) {
    note(shown(report, "skipped") +
         " calls were left out, since none of their owners would have the plan.");
  }
  if (!is_blank(at(report, "not_simulated"))) {
    note("Not simulated, since no prompt is kept: " + shown(report, "not_simulated"));
  }
  return Exit::done;
}

}  // namespace

Command simulate_command() {
  using enum Option::Kind;
  return {
      .name = "simulate",
      .summary = "Replay the ledger or a trace against a plan, and show who would be refused",
      .footer =
          "Examples:\n"
          "  weir simulate --plan smaller.yaml --on-plan free --from 2027-01-01\n"
          "  weir simulate --plan pro --user ada\n"
          "  weir simulate --plan smaller.yaml calls.csv",
      .options = client_options(
          {{"trace", "A CSV or JSON Lines file of calls, which needs no gateway. Else the ledger"},
           {.spelling = "--plan",
            .help = "A YAML or JSON file with a plan's fields, or the name of a plan",
            .required = true},
           {"--from", "The start of the time to replay; 7 days before its end by default"},
           {"--to", "Its end; now by default"},
           {"--on-plan", "Only the owners that have this plan now"},
           {"--key", "Only this key's calls"},
           {"--user", "Only this user's calls"},
           {"--team", "Only this team's calls"},
           {"--customer", "Only this customer's calls"},
           {.spelling = "--scope",
            .help = "Give the plan to each owner of this kind",
            .choices = {"key", "user", "team", "customer"}},
           {"--max-tokens", "The output cap that calls declare; none by default", integer},
           {"--model", "The model of a trace's calls, where it names none"},
           {.spelling = "--time-unit",
            .help = "The unit of a trace's times, if they are numbers",
            .choices = {"s", "ms", "us"}},
           {.spelling = "--date-order",
            .help = "For a trace with dates such as 01/02/2027",
            .choices = {"day_first", "month_first"}},
           {"-c,--config", "A config.yaml with the plan of that name, and a trace's prices"},
           {.spelling = "--top",
            .help = "How many owners to list",
            .kind = integer,
            .usual = "20"}}),
      .run = run_simulate};
}

}  // namespace weir::cli
