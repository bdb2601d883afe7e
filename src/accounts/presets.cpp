#include "accounts/presets.h"

#include <algorithm>

#include "accounts/catalog.h"
#include "accounts/keys.h"
#include "limits/limit_json.h"

namespace weir {
namespace {

constexpr std::array<std::string_view, 4> kBoundedLimits{"rpm_limit", "tpm_limit",
                                                         "max_parallel_requests", "max_budget"};

// A bad field is reported where the fields are checked.
std::vector<Limit> limits_in(const json::object& fields) {
  std::vector<Error> problems;
  return read_limit_fields(fields, "", problems);
}

std::vector<Limit> limits_in(std::string_view name, const json::value& value) {
  json::object fields;
  fields[name] = value;
  return limits_in(fields);
}

// Whether both answer the same question. A budget is one whatever its period.
bool rivals(Limit limit, const Limit& other) {
  if (limit.unit == Unit::usd) limit.per = other.per;
  return limit.same_subject(other);
}

bool has_rival(const std::vector<Limit>& limits, const Limit& limit) {
  return std::ranges::any_of(limits, [&](const Limit& other) { return rivals(limit, other); });
}

Plan named_terms(const Editor& editor, Kind kind, std::string_view name) {
  const auto listed = editor.config->plans.find(name);
  if (kind == Kind::plan && listed != editor.config->plans.end()) return listed->second;
  if (name.empty()) return {};
  const Result<Record> record = live_record(editor.db, kind, name);
  return record ? stored_plan(record->name, record->fields) : Plan{};
}

// The part of a default that sets none of the limits in `chosen`.
json::value open_part(std::string_view name, const json::value& value,
                      const std::vector<Limit>& chosen) {
  const auto is_open = [&](const json::value& part) {
    return std::ranges::none_of(limits_in(name, part),
                                [&](const Limit& limit) { return has_rival(chosen, limit); });
  };
  if (is_open(value)) return value;
  if (const json::array* list = value.if_array()) {
    json::array open;
    for (const json::value& item : *list) {
      if (is_open(json::array(1, item))) open.push_back(item);
    }
    return open;
  }
  json::object open;
  if (const json::object* by_model = value.if_object()) {
    for (const auto& member : *by_model) {
      json::object one;
      one[member.key()] = member.value();
      if (is_open(one)) open[member.key()] = member.value();
    }
  }
  return open;
}

Error above(std::string_view field, const json::value& ceiling) {
  return invalid(field, "is above " + json_text(ceiling) + ", its upperbound_key_generate_params");
}

Result<> bound_expiry(const json::object& ceilings, bool creating, Time now, json::object& given) {
  const json::value* ceiling = ceilings.if_contains("duration");
  if (ceiling == nullptr || (!creating && !given.contains("duration"))) return {};
  if (given["duration"].is_null()) given["duration"] = *ceiling;
  const Result<Time> expiry = read_key_expiry(given, now);
  const Result<Time> latest = read_key_expiry(ceilings, now);
  if (!expiry) return expiry.error();
  if (!latest) return latest.error();
  if (*expiry > *latest) return above("duration", *ceiling);
  return {};
}

Result<> bound_budget_duration(const json::object& ceilings, const json::object& given) {
  constexpr std::string_view kName = "budget_duration";
  if (text_in(ceilings, kName).empty() || text_in(given, kName).empty()) return {};
  const auto length = [&](const json::object& fields) {
    const Period period = read_budget_duration(fields.at(kName), kName).value();
    return period.kind == Period::Kind::total ? Micros::max() : Micros{period.length()};
  };
  if (length(given) > length(ceilings)) return above(kName, ceilings.at(kName));
  return {};
}

Result<> bound_limits(const json::object& ceilings, const json::object& given) {
  const std::vector<Limit> asked = limits_in(given);
  for (const std::string_view name : kBoundedLimits) {
    const json::value* ceiling = ceilings.if_contains(name);
    if (ceiling == nullptr) continue;
    for (const Limit& most : limits_in(name, *ceiling)) {
      const auto exceeds = [&](const Limit& limit) {
        return rivals(limit, most) && std::max(limit.limit, limit.burst) > most.limit;
      };
      if (std::ranges::none_of(asked, exceeds)) continue;
      const json::value* shorthand = given.if_contains(name);
      if (shorthand != nullptr && std::ranges::any_of(limits_in(name, *shorthand), exceeds)) {
        return above(name, *ceiling);
      }
      return above("limits", json::object{{name, *ceiling}});
    }
  }
  return {};
}

// With the key's own budget_duration, if it has one.
json::object ceilings_of(const json::object& fields) {
  const json::value* kept = fields.if_contains("ceilings");
  if (kept == nullptr) return {};
  json::object ceilings = kept->as_object();
  copy_members(fields, {"budget_duration"}, ceilings);
  return ceilings;
}

}  // namespace

json::object with_defaults(const Editor& editor, Kind kind, json::object given) {
  const Config& config = *editor.config;
  json::object defaults;
  if (kind == Kind::key) defaults = config.default_key_fields;
  if (kind == Kind::user) defaults = config.default_user_fields;
  if (!defaults.empty()) {
    const Plan plan = named_terms(editor, Kind::plan, text_in(given, "plan"));
    const Plan budget = named_terms(editor, Kind::budget, text_in(given, "budget_id"));
    std::vector<Limit> chosen = limits_in(given);
    for (const Plan* terms : {&plan, &budget}) {
      chosen.insert(chosen.end(), terms->limits.begin(), terms->limits.end());
    }
    if (!plan.models.empty()) defaults.erase("models");
    // The default period is for a max_budget that is the only budget.
    const auto budgets = std::ranges::count_if(
        chosen, [](const Limit& limit) { return rivals(limit, Limit::make(Unit::usd, {}, 0)); });
    const json::value* own_budget = given.if_contains("max_budget");
    if (budgets > (own_budget != nullptr && !own_budget->is_null() ? 1 : 0)) {
      defaults.erase("budget_duration");
    }
    for (const auto& field : defaults) {
      json::value open = open_part(field.key(), field.value(), chosen);
      if (!is_blank(open) && is_blank(given[field.key()])) given[field.key()] = std::move(open);
    }
  }
  for (const auto& [scope, plan] : config.default_plans) {
    if (name_of(scope) == name_of(kind)) given.emplace("plan", plan);
  }
  return given;
}

Result<> apply_key_ceilings(const Editor& editor, bool creating, json::object& given, Record& key) {
  const json::object& ceilings = editor.config->key_field_ceilings;
  if (Result<> within = bound_expiry(ceilings, creating, editor.now, given); !within) return within;
  if (Result<> within = bound_budget_duration(ceilings, given); !within) return within;
  if (Result<> within = bound_limits(ceilings, given); !within) return within;
  json::object& kept = key.fields.emplace("ceilings", json::object()).first->value().as_object();
  for (const std::string_view name : kLimitFields) {
    if (!creating && !given.contains(name)) continue;
    if (const json::value* ceiling = ceilings.if_contains(name)) {
      kept[name] = *ceiling;
    } else {
      kept.erase(name);
    }
  }
  if (kept.empty()) key.fields.erase("ceilings");
  return {};
}

void lower_to_ceilings(const json::object& fields, const std::vector<Limit>& own,
                       std::vector<Limit>& inherited) {
  for (const Limit& most : limits_in(ceilings_of(fields))) {
    if (!has_rival(inherited, most) && !has_rival(own, most)) inherited.push_back(most);
    for (Limit& limit : inherited) {
      if (!rivals(limit, most)) continue;
      limit.limit = std::min(limit.limit, most.limit);
      limit.burst = std::min(limit.burst, most.limit);
    }
  }
}

void show_ceilings(const json::object& fields, const std::vector<Limit>& in_effect,
                   json::object& row) {
  const json::object ceilings = ceilings_of(fields);
  const std::vector<Limit> own = limits_in(fields);
  for (const std::string_view name : kBoundedLimits) {
    json::object shown;
    copy_members(ceilings, {name}, shown);
    if (name == "max_budget") copy_members(ceilings, {"budget_duration"}, shown);
    for (const Limit& most : limits_in(shown)) {
      if (has_rival(own, most) || std::ranges::find(in_effect, most) == in_effect.end()) continue;
      for (const auto& member : shown) row[member.key()] = member.value();
    }
  }
}

}  // namespace weir
