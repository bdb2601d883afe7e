#include <fmt/core.h>

#include "cli/display.h"
#include "cli/subcommands.h"
#include "cli/terms.h"

namespace weir::cli {
namespace {

Form key_form() {
  return {
      {"key_alias", {"--alias", "A name for the key"}},
      {"user_id", {"--user", "Its user, who is created if unknown"}},
      {"team_id", {"--team", "Its team"}},
      {"plan", {"--plan", "Its plan"}},
      {"duration", {"--expires-in", "Its life from now, such as 12h or 30d"}},
      {"role", one_of("--role", "What else it may do", {"caller", "meter", "read_only", "admin"})}};
}

Form key_search_form() {
  return {{"user_id", {"--user", "Only this user's"}},
          {"team_id", {"--team", "Only this team's"}},
          page_input()};
}

Cell key_state(const json::value& row) {
  if (at(row, "blocked") == true) return {"blocked", Tone::bad};
  if (at(row, "expires").is_null()) return {"active", Tone::good};
  const bool has_expired = parse_time(shown(row, "expires")) <= SystemClock{}.now();
  return has_expired ? Cell{"expired", Tone::bad}
                     : Cell{"until " + shown_time(at(row, "expires")), Tone::good};
}

Exit print_key(const Arguments& given, const json::value& row) {
  if (print_json(given, row)) return Exit::done;
  Table table;
  add_members(table, row,
              {"key_alias", "token", "role", "user_id", "team_id", "effective_plan",
               "plan_expires_at", "models", "priority", "created_at"});
  table.add({{"state", Tone::faint}, key_state(row)});
  table.add({{"limits", Tone::faint}, shown_limits(at(row, "effective_limits"))});
  table.add({{"spend", Tone::faint}, shown_dollars(at(row, "spend"))});
  add_members(table, row, {"budget_reset_at"});
  table.print();
  return Exit::done;
}

// Alone on standard output, so that KEY=$(weir key create) works.
Exit print_secret(const Arguments& given, const json::value& row) {
  if (print_json(given, row)) return Exit::done;
  say(shown(row, "key"));
  note(fmt::format("Keep it: it cannot be shown again. Its name is {}; its own limits: {}.",
                   shown_key(row), shown_limits(at(row, "effective_limits"))));
  return Exit::done;
}

json::value key_row(const Client& client, const Arguments& given) {
  return at(client.get("/key/info", {{"key", find_key(client, given.text("key"))}}), "info");
}

Exit create_a_key(const Arguments& given) {
  const json::object body = read_terms(key_form(), given);
  return print_secret(given, Client{given}.post("/key/generate", body));
}

Exit list_keys(const Arguments& given) {
  json::object query = key_search_form().read(given);
  query.insert({{"size", 100}, {"return_full_object", true}});
  const json::value page = Client{given}.get("/key/list", query);
  if (print_json(given, page)) return Exit::done;
  Table table{{"KEY", "USER", "TEAM", "PLAN", "ROLE", ">SPEND", "STATE"}};
  for (const json::value& row : items(at(page, "keys"))) {
    table.add({shown_key(row), shown(row, "user_id"), shown(row, "team_id"),
               shown(row, "effective_plan"), shown(row, "role"), shown_dollars(at(row, "spend")),
               key_state(row)});
  }
  table.print("No keys. Make one with `weir key create`.");
  note_more_pages(at(page, "current_page"), at(page, "total_pages"));
  return Exit::done;
}

Exit show_key(const Arguments& given) { return print_key(given, key_row(Client{given}, given)); }

Exit update_key(const Arguments& given) {
  const Client client{given};
  const json::value row = key_row(client, given);
  json::object body = read_terms(key_form(), given, row);
  body["key"] = at(row, "token");
  return print_key(given, client.post("/key/update", body));
}

Exit set_blocked(const Arguments& given, std::string_view path) {
  const Client client{given};
  return print_key(given,
                   client.post(path, json::object{{"key", find_key(client, given.text("key"))}}));
}

Form regenerate_form() {
  return {{"key", required("key", "Its alias, hash or secret")},
          {"grace_period", {"--grace", "How long the old secret still works, such as 24h"}}};
}

Exit regenerate(const Arguments& given) {
  const Client client{given};
  return print_secret(
      given, client.post("/key/regenerate", read_with_key(regenerate_form(), given, client)));
}

Exit delete_key(const Arguments& given) {
  const Client client{given};
  const std::string hash = find_key(client, given.text("key"));
  const json::value reply = client.post("/key/delete", json::object{{"keys", json::array{hash}}});
  if (!print_json(given, reply)) say("Deleted the key " + hash);
  return Exit::done;
}

}  // namespace

Command key_command() {
  const std::vector<Option> key{required("key", "Its alias, hash or secret")};
  const std::string limit_help{kLimitHelp};
  return {
      .name = "key",
      .summary = "Create, list, change and block keys",
      .footer = "Example:\n  KEY=$(weir key create --alias ada --limit tokens/day=2000000)",
      .subcommands = {
          {"create", "Make a key and print its secret", limit_help, terms_options(key_form()),
           create_a_key},
          {"list", "List keys, the newest first", "", key_search_form().options(), list_keys},
          {"show", "Show one key", "", client_options(key), show_key},
          {"update", "Change a key", limit_help, terms_options(key_form(), key), update_key},
          {"block", "Refuse a key's calls", "", client_options(key),
           [](const Arguments& given) { return set_blocked(given, "/key/block"); }},
          {"unblock", "Take its calls again", "", client_options(key),
           [](const Arguments& given) { return set_blocked(given, "/key/unblock"); }},
          {"regenerate", "Give a key a new secret; its use and limits carry on", "",
           regenerate_form().options(), regenerate},
          {"delete", "Delete a key; its ledger entries stay", "", client_options(key), delete_key},
      }};
}

}  // namespace weir::cli
