#include <fmt/core.h>

#include "cli/display.h"
#include "cli/subcommands.h"
#include "cli/terms.h"

namespace weir::cli {
namespace {

Form plan_form() {
  return {{"timezone", {"--timezone", "Where its days and months begin, such as Asia/Tokyo"}},
          {"after_expiry", {"--after-expiry", "The plan that applies once a subscription ends"}}};
}

Form subscription_form() {
  return owner_form() +
         Form{{"plan", required("name", "The plan")},
              {"at", {"--at", "When it takes effect; now by default"}},
              {"plan_expires_at", {"--expires", "When the subscription ends"}},
              {"extend_by", {"--extend-by", "Add this to the subscription's end, such as 1mo"}},
              {"restart_cycle",
               {"--restart-cycle", "Start the monthly cycle again", Option::Kind::flag}},
              {"id", {"--id", "Such as an invoice's number. A repeat then changes nothing"}}};
}

std::string plan_path(const Arguments& given) { return "/plans/" + escaped(given.text("name")); }

Exit print_plan(const Arguments& given, const json::value& plan) {
  if (print_json(given, plan)) return Exit::done;
  Table table;
  add_members(table, plan, {"name", "source"});
  table.add({{"limits", Tone::faint}, shown_limits(at(plan, "limits"))});
  add_members(table, plan,
              {"models", "priority", "weight", "timezone", "warn_at", "after_expiry",
               "default_output_tokens", "max_output_tokens", "max_context_tokens", "prompt_caching",
               "cached_token_weight"});
  table.print();
  return Exit::done;
}

Exit list_plans(const Arguments& given) {
  const json::value reply = Client{given}.get("/plans");
  if (print_json(given, reply)) return Exit::done;
  Table table{{"PLAN", "SOURCE", "PRIORITY", "MODELS", "LIMITS"}};
  for (const json::value& plan : items(at(reply, "data"))) {
    table.add({shown(plan, "name"), shown(plan, "source"), shown(plan, "priority"),
               shown(plan, "models"), shown_limits(at(plan, "limits"))});
  }
  table.print("No plans. Make one with `weir plan create`.");
  return Exit::done;
}

Exit show_plan(const Arguments& given) {
  return print_plan(given, Client{given}.get(plan_path(given)));
}

Exit create_plan(const Arguments& given) {
  json::object body = read_terms(plan_form(), given);
  body["name"] = given.text("name");
  return print_plan(given, Client{given}.post("/plans", body));
}

Exit update_plan(const Arguments& given) {
  const Client client{given};
  const json::object body = read_terms(plan_form(), given, client.get(plan_path(given)));
  return print_plan(given, client.send("PATCH", plan_path(given), body));
}

Exit delete_plan(const Arguments& given) {
  const json::value plan = Client{given}.send("DELETE", plan_path(given), json::object{});
  if (!print_json(given, plan)) say("Deleted the plan " + given.text("name"));
  return Exit::done;
}

Exit assign_plan(const Arguments& given) {
  const Client client{given};
  require_owner(given);
  json::object body = read_with_key(subscription_form(), given, client);
  body["id"] = id_or_random(given, "change");
  const json::value owner = client.post("/subscriptions", body);
  if (print_json(given, owner)) return Exit::done;
  Table table;
  add_members(table, owner, {"effective_plan", "plan_starts_at", "plan_expires_at"});
  for (const json::value& change : items(at(owner, "plan_changes"))) {
    table.add({{"to come", Tone::faint},
               fmt::format("{} at {} (id {})", shown(change, "plan"), shown_time(at(change, "at")),
                           shown(change, "id"))});
  }
  table.print();
  return Exit::done;
}

}  // namespace

Command plan_command() {
  const std::vector<Option> name{required("name", "The plan")};
  const std::string limit_help{kLimitHelp};
  return {.name = "plan",
          .summary = "Manage plans, and put keys, users, teams and customers on them",
          .footer =
              "Examples:\n  weir plan create pro --limit requests/minute=60 --limit usd/month=100\n"
              "  weir plan assign pro --user ada --extend-by 1mo --id invoice-1041",
          .subcommands = {
              {"list", "List the plans", "", client_options(), list_plans},
              {"show", "Show one plan", "", client_options(name), show_plan},
              {"create", "Make a plan", limit_help, terms_options(plan_form(), name), create_plan},
              {"update", "Change a plan that is not from the config file", limit_help,
               terms_options(plan_form(), name), update_plan},
              {"delete", "Delete a plan that is not in use", "", client_options(name), delete_plan},
              {"assign", "Put one owner on a plan, now or later", "", subscription_form().options(),
               assign_plan},
          }};
}

}  // namespace weir::cli
