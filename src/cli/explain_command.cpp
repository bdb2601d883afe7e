#include <fmt/core.h>

#include "cli/display.h"
#include "cli/subcommands.h"
#include "cli/terms.h"

namespace weir::cli {
namespace {

Form subject_form() {
  return {{"key", {"key", "Another key's alias, hash or secret; for an operator"}},
          {"user_id", {"--user", "A user, in place of a key"}},
          {"team_id", {"--team", "A team"}},
          {"plan", {"--plan", "Everyone on a plan"}}};
}

Form explain_form() {
  return subject_form() + Form{{"period", one_of("--period", "The current one; month by default",
                                                 {"hour", "day", "week", "month"})},
                               {"from", {"--from", "Or the first day or time"}},
                               {"to", {"--to", "And the last"}}};
}

void add_cause(Table& table, std::string title, const json::value& cause) {
  const double percent = number_of(at(cause, "percent"));
  table.add({std::move(title), bar(percent / 100), fmt::format("{:.1f}%", percent),
             shown(cause, "tokens"), shown_dollars(at(cause, "usd"))});
  for (const auto& [name, part] : at(cause, "parts").as_object()) {
    if (number_of(at(part, "tokens")) == 0 && number_of(at(part, "usd")) == 0) continue;
    std::string words = fmt::format("  {}", std::string_view{name});
    std::ranges::replace(words, '_', ' ');
    table.add({{words, Tone::faint},
               "",
               "",
               {shown(part, "tokens"), Tone::faint},
               {shown_dollars(at(part, "usd")), Tone::faint}});
  }
}

void print_advice(const json::value& cause) {
  if (number_of(at(cause, "tokens")) == 0) return;
  say("");
  say(shown(cause, "title") + ": " + shown(at(cause, "control"), "advice"));
  if (const json::value& saving = at(cause, "saving");
      number_of(at(saving, "tokens")) > 0 || number_of(at(saving, "usd")) > 0) {
    say(fmt::format("  That could save {} tokens and {}.", shown(saving, "tokens"),
                    shown_dollars(at(saving, "usd"))));
  }
  for (const json::value& session : items(at(cause, "top_sessions"))) {
    say(fmt::format("  Session {} of {}: {} tokens", shown(session, "session"),
                    shown(session, "key"), shown(session, "tokens")));
  }
}

Exit run_explain(const Arguments& given) {
  const bool is_own = subject_form().read(given).empty();
  const Client client{given, is_own ? Client::Audience::callers : Client::Audience::operators};
  const json::value reply =
      client.get("/v1/usage/explain", read_with_key(explain_form(), given, client));
  if (print_json(given, reply)) return Exit::done;
  const json::value& total = at(reply, "total");
  say(fmt::format("The {}{}, from {} to {}: {} requests", shown(reply, "scope"),
                  at(reply, "name").is_null() ? "" : " " + shown(reply, "name"),
                  shown_time(at(reply, "from")), shown_time(at(reply, "to")),
                  shown(total, "requests")));
  Table table{{"CAUSE", "", ">SHARE", ">TOKENS", ">COST"}};
  for (const json::value& cause : items(at(reply, "causes")))
    add_cause(table, shown(cause, "title"), cause);
  add_cause(table, "The rest", at(reply, "remainder"));
  table.add({"Total", "", "", shown(total, "tokens"), shown_dollars(at(total, "usd"))});
  table.print();
  for (const json::value& cause : items(at(reply, "causes"))) print_advice(cause);
  return Exit::done;
}

}  // namespace

Command explain_command() {
  return {
      .name = "explain",
      .summary = "Show where the tokens went, and what would save some",
      .footer =
          "With no one named it shows WEIR_KEY's own use, or with the master key the gateway's.\n\n"
          "Example:\n  weir explain ada --period day",
      .options = explain_form().options(),
      .run = run_explain};
}

}  // namespace weir::cli
