#include <fmt/core.h>

#include <future>

#include "cli/display.h"
#include "cli/long_job.h"
#include "cli/subcommands.h"
#include "cli/terms.h"

namespace weir::cli {
namespace {

Form incident_form() {
  using enum Option::Kind;
  return {
      {"title", {"--title", "What went wrong, in a line"}},
      {"from", {"--from", "When it began, such as 2027-01-12T09:00:00Z, or now"}},
      {"to", {"--to", "When it ended, or now"}},
      {"models", {"--model", "Only this model or * pattern", list}},
      {"plans", {"--plan", "Only this plan", list}},
      {"notice", {"--notice", "What /status says about it"}},
      {"public", one_of("--public", "Whether /status lists it; yes by default", {"yes", "no"})}};
}

Form news_form() {
  return {{"message", required("message", "What to say")},
          {"status", one_of("--status", "The incident's new status",
                            {"investigating", "identified", "monitoring", "resolved"})}};
}

Form strategy_form() {
  return {{"strategy", one_of("--strategy", "How to compensate",
                              {"refund", "reset", "proportional", "extension", "combined"})},
          {"percent", {"--percent", "For proportional and combined", Option::Kind::number}},
          {"days", {"--days", "For extension", Option::Kind::integer}}};
}

Form impact_form() {
  return strategy_form() +
         Form{{"only", one_of("--only", "Only the owners who would get nothing", {"nothing"})},
              {"format", one_of("--format", "Every owner, for a spreadsheet", {"csv"})},
              page_input()};
}

Form compensation_form() {
  return strategy_form() +
         Form{{"expires_in", {"--expires-in", "The life of its grants; 30d by default"}}};
}

json::object read_incident(const Arguments& given) {
  json::object body = incident_form().read(given);
  for (const char* bound : {"from", "to"}) {
    if (given.text(bound) == "now") body[bound] = format_time(SystemClock{}.now());
  }
  if (given.has("public")) body["public"] = given.text("public") == "yes";
  return body;
}

std::string incident_path(const Arguments& given) {
  return "/incidents/" + escaped(given.text("id"));
}

// Of an object whose members are units.
std::string shown_amounts(const json::value& amounts) {
  if (is_blank(amounts)) return "nothing";
  json::array parts;
  for (const auto& [unit, amount] : amounts.as_object()) {
    parts.emplace_back(unit == "usd" ? shown_dollars(amount)
                                     : fmt::format("{} {}", shown(amount), std::string_view{unit}));
  }
  return shown(parts);
}

std::string shown_strategy(const json::value& compensation) {
  std::string text = shown(compensation, "strategy");
  if (at(compensation, "percent").is_number()) text += ", " + shown(compensation, "percent") + "%";
  if (at(compensation, "days").is_number()) text += ", " + shown(compensation, "days") + " days";
  return text;
}

Exit print_incident(const Arguments& given, const json::value& incident) {
  if (print_json(given, incident)) return Exit::done;
  Table table;
  add_members(table, incident,
              {"id", "title", "status", "from", "to", "models", "plans", "public", "notice"});
  if (const json::value& plan = at(incident, "compensation"); !plan.is_null()) {
    table.add({{"compensation", Tone::faint}, shown_strategy(plan)});
  }
  if (const json::value& job = at(incident, "job"); !job.is_null()) {
    table.add({{"applying", Tone::faint}, shown(job, "state")});
    add_members(table, job, {"error"});
    table.add({{"owners compensated", Tone::faint}, shown(incident, "compensated")});
    table.add({{"given", Tone::faint}, shown_amounts(at(incident, "given"))});
  }
  for (const json::value& update : items(at(incident, "updates"))) {
    table.add({{shown_time(at(update, "at")), Tone::faint}, shown(update, "message")});
  }
  table.print();
  return Exit::done;
}

Exit declare_incident(const Arguments& given) {
  if (!given.has("title") || !given.has("from"))
    throw Failure{Exit::bad_usage, "--title and --from are required"};
  json::object body = read_incident(given);
  if (given.has("id")) body["id"] = given.text("id");
  return print_incident(given, Client{given}.post("/incidents", body));
}

Exit list_incidents(const Arguments& given) {
  const json::value page = Client{given}.get("/incidents", Form{page_input()}.read(given));
  if (print_json(given, page)) return Exit::done;
  Table table{{"INCIDENT", "STATUS", "FROM", "TO", ">COMPENSATED", "TITLE"}};
  for (const json::value& row : items(at(page, "data"))) {
    table.add({shown(row, "id"),
               {shown(row, "status"), at(row, "status") == "resolved" ? Tone::good : Tone::warning},
               shown_time(at(row, "from")),
               shown_time(at(row, "to")),
               shown(row, "compensated"),
               shown(row, "title")});
  }
  table.print("No incidents.");
  note_more_pages(at(page, "page"), at(page, "total_pages"));
  return Exit::done;
}

Exit show_incident(const Arguments& given) {
  return print_incident(given, Client{given}.get(incident_path(given)));
}

Exit update_incident(const Arguments& given) {
  const json::object body = read_incident(given);
  if (body.empty()) throw Failure{Exit::bad_usage, "nothing to change. See --help"};
  return print_incident(given, Client{given}.send("PATCH", incident_path(given), body));
}

Exit post_news(const Arguments& given) {
  return print_incident(
      given, Client{given}.post(incident_path(given) + "/updates", news_form().read(given)));
}

void print_impact(const json::value& impact) {
  Table owners{{"OWNER", "PLAN", ">REQUESTS", ">FAILED", ">REFUSED", ">TOKENS", ">COST", "GETS"}};
  for (const json::value& owner : items(at(impact, "owners"))) {
    const bool gets_nothing = at(owner, "nothing").is_string();
    owners.add({shown_owner(owner), shown(owner, "plan"), shown(owner, "requests"),
                shown(owner, "failed"), shown(owner, "refused"), shown(owner, "tokens"),
                shown_dollars(at(owner, "usd")),
                gets_nothing ? Cell{"nothing: " + shown(owner, "nothing"), Tone::warning}
                             : Cell{shown(owner, "summary")}});
  }
  owners.print("No owners.");
  const json::value& totals = at(impact, "totals");
  say(fmt::format("Affected: {} owners, {} requests, {} tokens, {}.", shown(totals, "owners"),
                  shown(totals, "requests"), shown(totals, "tokens"),
                  shown_dollars(at(totals, "usd"))));
  if (!at(impact, "compensation").is_null()) {
    say(fmt::format("The strategy {} gives {}. Owners who get nothing: {}.",
                    shown_strategy(at(impact, "compensation")), shown_amounts(at(totals, "gives")),
                    shown(totals, "given_nothing")));
  }
  if (at(totals, "over_ceiling") == true) say("That is over the incident's ceiling.");
  for (const json::value& name : items(at(at(impact, "unknown"), "models"))) {
    say(fmt::format("The model '{}' is not in model_list, and matches no one. Is it misspelt?",
                    shown(name)));
  }
  for (const json::value& name : items(at(at(impact, "unknown"), "plans"))) {
    say(fmt::format("The plan '{}' does not exist, and matches no one. Is it misspelt?",
                    shown(name)));
  }
  note_more_pages(at(impact, "page"), at(impact, "total_pages"));
}

// Shows how far the gateway has read while it waits for the answer.
template <typename Ask>
auto await_impact(const Client& client, const std::string& incident, Ask ask) {
  auto answer = std::async(std::launch::async, ask);
  Progress progress;
  while (answer.wait_for(std::chrono::milliseconds{400}) == std::future_status::timeout) {
    try {
      const json::value reply = client.get(incident);
      if (at(reply, "reading").is_object()) show_stage(progress, at(reply, "reading"));
    } catch (const Failure&) {
      break;  // The answer says what is wrong, if anything is.
    }
  }
  return answer.get();
}

Exit show_impact(const Arguments& given) {
  const Client client{given};
  const std::string incident = incident_path(given);
  const std::string path = incident + "/impact";
  const json::object query = impact_form().read(given);
  if (given.has("format")) {
    print_document(await_impact(client, incident,
                                [&] { return client.fetch({.path = path, .query = query}); }));
    return Exit::done;
  }
  const json::value impact =
      await_impact(client, incident, [&] { return client.get(path, query); });
  if (!print_json(given, impact)) print_impact(impact);
  return Exit::done;
}

// What the incident already says stands unless an option replaces it: its ceiling above all.
json::object changed_compensation(const json::value& current, const Arguments& given) {
  json::object compensation = current.is_object() ? current.get_object() : json::object{};
  if (given.has("strategy") && at(current, "strategy") != json::value(given.text("strategy"))) {
    for (const char* term : {"percent", "days"}) compensation.erase(term);
  }
  for (const auto& [name, value] : compensation_form().read(given)) compensation[name] = value;
  for (const std::string& setting : given.list("ceiling")) {
    const auto [unit, amount] = split_setting("ceiling", setting);
    if (!compensation["ceiling"].is_object()) compensation["ceiling"].emplace_object();
    compensation["ceiling"].get_object()[unit] = loose_value(amount);
  }
  return compensation;
}

Exit apply_incident(const Arguments& given) {
  const Client client{given};
  const std::string path = incident_path(given);
  json::object body{{"background", true}};
  const json::object compensation =
      changed_compensation(at(client.get(path), "compensation"), given);
  if (compensation.empty())
    throw Failure{Exit::bad_usage, "the incident has no compensation yet: give --strategy"};
  body["compensation"] = compensation;
  return print_incident(given, follow_job(client, client.post(path + "/apply", body), path, "job"));
}

}  // namespace

Command incident_command() {
  const Option id = required("id", "The incident");
  const Option new_id{"--id", "Its id; a random one by default"};
  const Option ceiling{"--ceiling", "The most to give in a unit, such as usd=500",
                       Option::Kind::list};
  return {.name = "incident",
          .summary = "Declare an incident, see whom it wronged, and compensate them",
          .footer =
              "Example:\n"
              "  weir incident declare --id inc-7 --title \"Tokens counted twice\" --from "
              "2027-01-12T09:00:00Z\n"
              "  weir incident update inc-7 --to now\n"
              "  weir incident impact inc-7 --strategy combined --percent 20\n"
              "  weir incident apply inc-7 --strategy combined --percent 20\n"
              "  weir incident post inc-7 \"Quotas are restored.\" --status resolved",
          .subcommands = {
              {"declare", "Declare an incident", "", incident_form().options({new_id}),
               declare_incident},
              {"list", "List incidents, the newest first", "", Form{page_input()}.options(),
               list_incidents},
              {"show", "Show one incident", "", client_options({id}), show_incident},
              {"update", "Change an incident, or close its range", "",
               incident_form().options({id}), update_incident},
              {"post", "Add news to /status", "", news_form().options({id}), post_news},
              {"impact", "Show who was affected, and what a strategy would give them",
               "It changes nothing.", impact_form().options({id}), show_impact},
              {"apply", "Compensate those affected",
               "This cannot be undone. It is safe to repeat, and carries on in the gateway if it "
               "is interrupted.",
               compensation_form().options({id, ceiling}), apply_incident},
          }};
}

}  // namespace weir::cli
