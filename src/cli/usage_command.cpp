#include <fmt/core.h>

#include "cli/display.h"
#include "cli/subcommands.h"
#include "cli/terms.h"

namespace weir::cli {
namespace {

Form viewed_key_form() {
  return {{"key", {"key", "Another key's alias, hash or secret; for an operator"}}};
}

Form standing_form() {
  return {{"customer", {"--customer", "Add this customer's limits"}},
          {"session", {"--session", "Show the session limits for this one"}}};
}

Form history_form() {
  return {{"granularity", one_of("--by", "Show the history instead", {"day", "hour"})},
          {"from", {"--from", "The history's first day or time"}},
          {"to", {"--to", "Its last"}},
          {"model", {"--model", "Only this model's history"}}};
}

Tone tone_of_limit(const json::value& limit) {
  if (at(limit, "state") == "exhausted") return Tone::bad;
  return at(limit, "state") == "warning" ? Tone::warning : Tone::good;
}

std::vector<Cell> standing_row(const json::value& limit) {
  const auto amount = [&](std::string_view name) {
    return shown_amount(at(limit, name), shown(limit, "unit"));
  };
  const double size = number_of(at(limit, "limit")) + number_of(at(limit, "granted"));
  const double used = size > 0 ? number_of(at(limit, "used")) / size : 1;
  std::string of = amount("limit");
  if (number_of(at(limit, "granted")) > 0) of += " + " + amount("granted");
  const Tone tone = tone_of_limit(limit);
  return {shown(limit, "scope"),
          shown_period(limit),
          {bar(used, number_of(at(limit, "held")) / size), tone},
          amount("used"),
          amount("held"),
          amount("remaining"),
          of,
          shown_time(at(limit, "resets_at")),
          {at(limit, "state") == "ok" ? "" : shown(limit, "state"), tone}};
}

void print_standing(const json::value& usage) {
  if (!at(usage, "plan").is_null()) {
    const json::value& end = at(usage, "expires_at");
    say("Plan: " + shown(usage, "plan") + (end.is_null() ? "" : ", until " + shown_time(end)));
  }
  Table table{{"SCOPE", "LIMIT", "", ">USED", ">HELD", ">LEFT", ">OF", "RESETS", ""}};
  for (const json::value& limit : items(at(usage, "limits"))) table.add(standing_row(limit));
  table.print("No limit applies.");
  for (const json::value& limit : items(at(usage, "limits"))) {
    if (at(limit, "exhausts_at").is_null() || at(limit, "state") == "exhausted") continue;
    say(fmt::format("At this pace the {}'s {} runs out at {}.", shown(limit, "scope"),
                    shown_period(limit), shown_time(at(limit, "exhausts_at"))));
  }
  for (const json::value& receipt : items(at(usage, "receipts"))) {
    say(fmt::format("Compensation for \"{}\": {}", shown(receipt, "title"),
                    shown(receipt, "summary")));
  }
}

void print_history(const json::value& history) {
  const json::array& rows = items(at(history, "data"));
  double most = 0;
  for (const json::value& row : rows) most = std::max(most, number_of(at(row, "tokens")));
  absl::TimeZone zone;
  absl::LoadTimeZone(shown(history, "timezone"), &zone);
  const char* format = at(history, "granularity") == "day" ? "%Y-%m-%d" : "%Y-%m-%d %H:%M";
  Table table{{"START (" + zone.name() + ")", "MODEL", "", ">TOKENS", ">INPUT", ">CACHED",
               ">OUTPUT", ">REQUESTS", ">COST"}};
  for (const json::value& row : rows) {
    table.add({shown_time(at(row, "start"), format, zone), shown(row, "model"),
               bar(number_of(at(row, "tokens")) / most), shown(row, "tokens"),
               shown(row, "input_tokens"), shown(row, "cached_tokens"), shown(row, "output_tokens"),
               shown(row, "requests"), shown_dollars(at(row, "usd"))});
  }
  table.print("No calls in that time.");
}

Exit run_usage(const Arguments& given) {
  const bool wants_history = !history_form().read(given).empty();
  if (wants_history && !standing_form().read(given).empty()) {
    throw Failure{Exit::bad_usage,
                  "a history is the whole key's, so --customer and --session do not apply"};
  }
  const Client client{given,
                      given.has("key") ? Client::Audience::operators : Client::Audience::callers};
  json::object query =
      read_with_key(viewed_key_form() + standing_form() + history_form(), given, client);
  if (!wants_history) query["forecast"] = true;
  const json::value reply = client.get(wants_history ? "/v1/usage/history" : "/v1/usage", query);
  if (!print_json(given, reply)) (wants_history ? print_history : print_standing)(reply);
  return Exit::done;
}

}  // namespace

Command usage_command() {
  return {.name = "usage",
          .summary = "Show what is left of every limit, or use by day",
          .footer =
              "With no key named it shows WEIR_KEY's own, or with the master key the gateway's.\n\n"
              "Examples:\n  weir usage ada\n  weir usage ada --by day --from 2027-01-01",
          .options = (viewed_key_form() + standing_form() + history_form()).options(),
          .run = run_usage};
}

}  // namespace weir::cli
