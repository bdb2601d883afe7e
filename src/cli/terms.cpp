#include "cli/terms.h"

#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <span>

#include "accounts/record.h"
#include "cli/display.h"

namespace weir::cli {
namespace {

Form common_terms() {
  return {{"models",
           {"--model", "A model or * pattern that may be called; all if none", Option::Kind::list}},
          {"priority", one_of("--priority", "The highest that calls may ask for",
                              {"low", "normal", "critical"})}};
}

json::object parse_limit(const std::string& text) {
  const std::vector<std::string> parts = absl::StrSplit(text, ',');
  const auto [subject, amount] = split_setting("limit", parts.front());
  const std::size_t slash = subject.find('/');
  json::object limit{{"unit", subject.substr(0, slash)}, {"limit", loose_value(amount)}};
  if (slash != std::string::npos) limit["per"] = subject.substr(slash + 1);
  for (const std::string& part : std::span{parts}.subspan(1)) {
    const auto [name, value] = split_setting("limit", part);
    if (name == "model") {
      limit.emplace("models", json::array{}).first->value().as_array().emplace_back(value);
    } else {
      limit[name] = loose_value(value);
    }
  }
  return limit;
}

bool is_hard(const json::value& limit) {
  return at(limit, "mode") != "soft" && at(limit, "mode") != "shadow";
}

// A soft or shadow limit stands beside a hard one, so that trying one out lifts nothing.
bool replaces(const json::value& change, const json::value& limit) {
  constexpr std::array kSubject{"unit", "per", "scope", "models"};
  const auto is_same = [&](const char* name) { return at(change, name) == at(limit, name); };
  return std::ranges::all_of(kSubject, is_same) && (is_hard(change) || !is_hard(limit));
}

json::array changed_limits(json::array limits, const std::vector<std::string>& changes) {
  for (const std::string& text : changes) {
    const json::value change = parse_limit(text);
    const auto* const kept_end =
        std::remove_if(limits.begin(), limits.end(),
                       [&](const json::value& limit) { return replaces(change, limit); });
    const bool removes = at(change, "limit") == "none";
    if (removes && kept_end == limits.end()) {
      throw Failure{Exit::not_found, fmt::format("there is no limit on {} among its own `limits`",
                                                 shown_period(change))};
    }
    limits.erase(kept_end, limits.end());
    if (!removes) limits.push_back(change);
  }
  return limits;
}

}  // namespace

std::vector<Option> terms_options(const Form& form, std::vector<Option> first) {
  first.push_back({"--limit", "A limit, as below", Option::Kind::list});
  first.push_back(
      {"--set", "Any other field of the API, as NAME=VALUE; null clears it", Option::Kind::list});
  return (form + common_terms()).options(std::move(first));
}

json::object read_terms(const Form& form, const Arguments& given, const json::value& current) {
  json::object body = (form + common_terms()).read(given);
  if (given.has("limit"))
    body["limits"] = changed_limits(items(at(current, "limits")), given.list("limit"));
  for (const std::string& setting : given.list("set")) {
    const auto [name, value] = split_setting("set", setting);
    body[name] = loose_value(value);
  }
  if (body.empty() && !current.is_null())
    throw Failure{Exit::bad_usage, "nothing to change. See --help"};
  return body;
}

std::string shown_period(const json::value& limit) {
  std::string text = shown(limit, "unit");
  if (at(limit, "per").is_string()) text += "/" + shown(limit, "per");
  if (!is_blank(at(limit, "models"))) text += " on " + shown(limit, "models");
  if (at(limit, "mode").is_string() && at(limit, "mode") != "hard")
    text += " (" + shown(limit, "mode") + ")";
  return text;
}

std::string shown_limits(const json::value& limits) {
  std::string text;
  for (const json::value& limit : items(limits)) {
    text += fmt::format("{}{} {}{}", text.empty() ? "" : "; ", shown(limit, "limit"),
                        shown_period(limit), at(limit, "scope") == "session" ? " a session" : "");
  }
  return text.empty() ? "none" : text;
}

void add_members(Table& table, const json::value& row,
                 std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    const json::value& value = at(row, name);
    const bool is_time =
        name.ends_with("_at") || name == "expires" || name == "from" || name == "to";
    if (!is_blank(value))
      table.add({{std::string{name}, Tone::faint}, is_time ? shown_time(value) : shown(value)});
  }
}

std::string find_key(const Client& client, const std::string& name) {
  if (name.empty()) throw Failure{Exit::bad_usage, "the key's name is empty"};
  if (std::string hash = key_hash(name); name.starts_with("sk-") || hash == name) return hash;
  const json::value found = client.get("/key/list", {{"key_alias", name}});
  if (is_blank(at(found, "keys"))) {
    throw Failure{Exit::not_found, fmt::format("no key has the alias '{}'", printable(name))};
  }
  return shown(items(at(found, "keys")).front());
}

std::string shown_key(const json::value& row) {
  return shown(row, is_blank(at(row, "key_alias")) ? "token" : "key_alias");
}

std::string shown_owner(const json::value& owner) {
  constexpr std::size_t kHashShown = 12;
  const std::string id = shown(owner, "id");
  const bool is_hash = at(owner, "scope") == "key" && key_hash(id) == id;
  return shown(owner, "scope") + " " + (is_hash ? id.substr(0, kHashShown) + "…" : id);
}

Form owner_form() {
  return {{"key", {"--key", "A key, by its alias, hash or secret"}},
          {"user_id", {"--user", "A user"}},
          {"team_id", {"--team", "A team; with --customer, whose customer it is"}},
          {"customer_id", {"--customer", "A customer"}}};
}

void require_owner(const Arguments& given) {
  if (!owner_form().read(given).empty()) return;
  throw Failure{Exit::bad_usage, "say for whom, with --key, --user, --team or --customer"};
}

json::object read_with_key(const Form& form, const Arguments& given, const Client& client) {
  json::object members = form.read(given);
  if (given.has("key")) members["key"] = find_key(client, given.text("key"));
  return members;
}

}  // namespace weir::cli
