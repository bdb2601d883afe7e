#include "cli/display.h"
#include "cli/subcommands.h"
#include "cli/terms.h"

namespace weir::cli {
namespace {

Form grant_form() {
  return Form{{"amount", {"amount", "How much", Option::Kind::number, true}},
              {"unit", required("unit", "tokens, input_tokens, output_tokens, requests or usd")}} +
         owner_form() +
         Form{{"duration", {"--expires-in", "Its life from now; 30d by default"}},
              {"expires_at", {"--expires", "Or the time when it ends"}},
              {"per", {"--per", "Add only to the quota of this period, such as month"}},
              {"reason", {"--reason", "Why it is given"}},
              {"id", {"--id", "Such as a ticket's number. A repeat then changes nothing"}}};
}

Form grant_search_form() {
  return owner_form() +
         Form{{"active", {"--active", "Only those that have not expired", Option::Kind::flag}},
              page_input()};
}

void print_grants(const json::array& grants) {
  Table table{{"GRANT", "OWNER", "UNIT", "", ">USED", ">AMOUNT", "EXPIRES", "REASON"}};
  for (const json::value& grant : grants) {
    const json::value& owner = at(grant, "owner");
    const std::string unit = shown(grant, "unit");
    const Tone tone = at(grant, "expired") == true ? Tone::faint : Tone::plain;
    table.add(
        {shown(grant, "id"),
         shown_owner(owner),
         shown_period(grant),
         {bar(number_of(at(grant, "used")) / number_of(at(grant, "amount"))), tone},
         shown_amount(at(grant, "used"), unit),
         shown_amount(at(grant, "amount"), unit),
         {at(grant, "expired") == true ? "expired" : shown_time(at(grant, "expires_at")), tone},
         shown(grant, "reason")});
  }
  table.print("No grants.");
}

Exit print_grant(const Arguments& given, const json::value& grant) {
  if (!print_json(given, grant)) print_grants(json::array(1, grant));
  return Exit::done;
}

Exit add_grant(const Arguments& given) {
  require_owner(given);
  const Client client{given};
  json::object body = read_with_key(grant_form(), given, client);
  body["id"] = id_or_random(given, "grant");
  if (!given.has("expires")) body.emplace("duration", "30d");
  return print_grant(given, client.post("/grants", body));
}

Exit list_grants(const Arguments& given) {
  const Client client{given};
  const json::value page = client.get("/grants", read_with_key(grant_search_form(), given, client));
  if (print_json(given, page)) return Exit::done;
  print_grants(items(at(page, "data")));
  note_more_pages(at(page, "page"), at(page, "total_pages"));
  return Exit::done;
}

Exit show_grant(const Arguments& given) {
  return print_grant(given, Client{given}.get("/grants/" + escaped(given.text("id"))));
}

}  // namespace

Command grant_command() {
  return {
      .name = "grant",
      .summary = "Add allowance to a quota, once",
      .footer =
          "Example:\n  weir grant add 500000 tokens --user ada --reason \"Launch week\" --id "
          "ticket-88",
      .subcommands = {
          {"add", "Give one owner more of a unit in which it has a quota", "",
           grant_form().options(), add_grant},
          {"list", "List grants, the newest first", "", grant_search_form().options(), list_grants},
          {"show", "Show one grant", "", client_options({required("id", "The grant")}), show_grant},
      }};
}

}  // namespace weir::cli
