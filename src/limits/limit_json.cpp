#include "limits/limit_json.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <algorithm>
#include <boost/json/value.hpp>
#include <cmath>
#include <numeric>

namespace weir {
namespace {

namespace json = boost::json;

constexpr Period kMinute{Period::Kind::seconds, 60};
constexpr std::array<std::string_view, 1> kLimitScopes{"session"};
// A limit's `unit` may also be `sessions`, which is a kind of `concurrent`.
constexpr auto kLimitUnits = [] {
  std::array<std::string_view, kUnitNames.size() + 1> names;
  *std::ranges::copy(kUnitNames, names.begin()).out = "sessions";
  return names;
}();
constexpr int kNanodollarScale = 9;

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> older(to.size() + 1);
  std::vector<std::size_t> above = older;
  std::vector<std::size_t> row = older;
  std::iota(row.begin(), row.end(), 0);
  for (std::size_t i = 1; i <= from.size(); ++i) {
    older.swap(above);
    above.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= to.size(); ++j) {
      const std::size_t change = from[i - 1] == to[j - 1] ? 0 : 1;
      row[j] = std::min({above[j] + 1, row[j - 1] + 1, above[j - 1] + change});
      const bool swapped = i > 1 && j > 1 && from[i - 1] == to[j - 2] && from[i - 2] == to[j - 1];
      if (swapped) row[j] = std::min(row[j], older[j - 2] + 1);
    }
  }
  return row.back();
}

template <typename Enum>
Result<Enum> read_name(const json::value& value, std::span<const std::string_view> names,
                       std::string_view field) {
  const std::string_view text = value.is_string() ? std::string_view{value.get_string()} : "";
  const auto found = std::ranges::find(names, text);
  if (found != names.end()) return static_cast<Enum>(found - names.begin());
  return invalid(
      field, fmt::format("must be one of {}{}", fmt::join(names, ", "), suggest_name(text, names)));
}

Result<std::int64_t> read_dollars(double dollars, std::string_view field) {
  // The shortest text that gives this double back is what its writer meant. Longer is noise.
  auto amount = parse_decimal(fmt::format("{}", dollars), kNanodollarScale);
  if (!amount) amount = parse_decimal(fmt::format("{:.9f}", dollars), kNanodollarScale);
  if (!amount || *amount > kAmountMax) {
    return invalid(field, fmt::format("must be at most {} dollars", kAmountMax / kDollar));
  }
  if (*amount == 0) return invalid(field, "must be 0 or at least 0.000000001 dollars");
  return *amount;
}

// The members of one object. A null member counts as absent.
struct Members {
  const json::object& object;
  std::string prefix;
  std::vector<Error>& problems;

  [[nodiscard]] std::string path(std::string_view name) const { return prefix + std::string{name}; }

  [[nodiscard]] const json::value* find(std::string_view name) const {
    const json::value* value = object.if_contains(name);
    return value == nullptr || value->is_null() ? nullptr : value;
  }

  void refuse(std::string_view name, std::string_view problem) const {
    problems.push_back(invalid(path(name), problem));
  }

  // Empty if the member is absent or wrong.
  template <typename Reader>
  auto read(std::string_view name, Reader reader) const {
    using Value = typename std::invoke_result_t<Reader, json::value, std::string>::value_type;
    const json::value* value = find(name);
    if (value == nullptr) return std::optional<Value>{};
    auto result = reader(*value, path(name));
    if (result) return std::optional<Value>{std::move(*result)};
    problems.push_back(result.error());
    return std::optional<Value>{};
  }

  [[nodiscard]] std::optional<std::int64_t> amount(std::string_view name, Unit unit) const {
    return read(name, [unit](const json::value& value, std::string_view field) {
      return read_amount(value, unit, field);
    });
  }

  template <typename Enum>
  [[nodiscard]] std::optional<Enum> choice(std::string_view name,
                                           std::span<const std::string_view> names) const {
    return read(name, [names](const json::value& value, std::string_view field) {
      return read_name<Enum>(value, names, field);
    });
  }
};

void refuse_contradictions(const Limit& limit, const Members& members) {
  if (limit.unit == Unit::concurrent) {
    for (const std::string_view name : {"per", "algorithm", "burst"}) {
      if (members.find(name) != nullptr) {
        members.refuse(name, fmt::format("does not apply to {}", limit.unit_name()));
      }
    }
    if (limit.counts_sessions && limit.per_session)
      members.refuse("scope", "does not apply to sessions");
  } else if (limit.per == Period{} && limit.algorithm != Algorithm::fixed_window) {
    members.refuse("algorithm", "must be fixed_window when per is total, which never refills");
  } else if (limit.is_window() && members.find("burst") != nullptr) {
    members.refuse("burst", fmt::format("applies to token_bucket and leaky_bucket, not to {}",
                                        name_of(limit.algorithm)));
  } else if (limit.burst == 0 && limit.limit > 0) {
    members.refuse("burst", "must be above 0, or nothing is ever admitted");
  } else if (limit.burst > 0 && limit.limit == 0) {
    members.refuse("burst", "does not apply to a limit of 0, which admits nothing");
  }
}

std::optional<Limit> read_limit(const Members& members) {
  constexpr std::array<std::string_view, 8> kFields{"unit",      "per",  "limit",  "burst",
                                                    "algorithm", "mode", "models", "scope"};
  const std::size_t problems_before = members.problems.size();
  refuse_unknown_fields(members.object, members.prefix, kFields, members.problems);
  const auto unit_index = members.choice<std::size_t>("unit", kLimitUnits);
  const bool counts_sessions = unit_index == kUnitNames.size();
  std::optional<Unit> unit;
  if (unit_index) unit = counts_sessions ? Unit::concurrent : static_cast<Unit>(*unit_index);
  for (const std::string_view name : {"unit", "per", "limit"}) {
    const bool required = name != "per" || (unit && unit != Unit::concurrent);
    if (required && members.find(name) == nullptr) members.refuse(name, "is required");
  }
  const Period per = members.read("per", read_period).value_or(Period{});
  const auto amount = [&](std::string_view name) {
    return unit ? members.amount(name, *unit) : std::nullopt;
  };
  Limit limit = Limit::make(unit.value_or(Unit{}), per, amount("limit").value_or(0));
  limit.counts_sessions = counts_sessions;
  limit.per_session = members.choice<std::size_t>("scope", kLimitScopes).has_value();
  limit.burst = amount("burst").value_or(limit.limit);
  limit.algorithm =
      members.choice<Algorithm>("algorithm", kAlgorithmNames).value_or(limit.algorithm);
  limit.mode = members.choice<Mode>("mode", kModeNames).value_or(limit.mode);
  limit.models = members.read("models", read_models).value_or(limit.models);
  // Equal sets must compare equal, since they name the same counter.
  std::ranges::sort(limit.models);
  limit.models.erase(std::ranges::unique(limit.models).begin(), limit.models.end());
  if (members.problems.size() == problems_before) refuse_contradictions(limit, members);
  if (members.problems.size() > problems_before) return std::nullopt;
  return limit;
}

// Gathers one owner's limits from wherever they are written.
class Gathering {
 public:
  explicit Gathering(std::vector<Error>& problems) : problems_{problems} {}

  void add(Limit limit, std::string field) {
    const auto same = std::ranges::find_if(
        limits_, [&](const Limit& other) { return other.same_subject(limit); });
    if (same != limits_.end()) {
      problems_.push_back(
          invalid(field, fmt::format("limits the same thing as {} ({}); keep one of them",
                                     fields_[same - limits_.begin()], same->text())));
    } else if (has_room(1, field)) {
      limits_.push_back(std::move(limit));
      fields_.push_back(std::move(field));
    }
  }

  void add_list(const json::value& value, std::string_view field) {
    const json::array* list = value.if_array();
    if (list == nullptr) problems_.push_back(invalid(field, "must be a list of limits"));
    if (list == nullptr || !has_room(list->size(), field)) return;
    for (std::size_t i = 0; i < list->size(); ++i) {
      const std::string place = fmt::format("{}[{}]", field, i);
      const json::object* object = (*list)[i].if_object();
      if (object == nullptr) {
        problems_.push_back(invalid(place, "must be an object with unit, per and limit"));
      } else if (auto limit = read_limit({*object, place + ".", problems_})) {
        add(std::move(*limit), place);
      }
    }
  }

  // A member that maps each model to what `read_entry` reads.
  template <typename Reader>
  void add_by_model(const Members& parent, std::string_view name, Reader read_entry) {
    const json::value* value = parent.find(name);
    if (value == nullptr) return;
    const json::object* object = value->if_object();
    if (object == nullptr) parent.refuse(name, "must be an object with a member for each model");
    if (object == nullptr || !has_room(object->size(), parent.path(name))) return;
    const Members entries{*object, parent.path(name) + ".", problems_};
    for (const auto& entry : *object) {
      if (entry.key().empty()) {
        parent.refuse(name, "has a model with no name");
      } else if (std::optional<Limit> limit = read_entry(entries, entry.key())) {
        limit->models.emplace_back(entry.key());
        add(std::move(*limit), entries.path(entry.key()));
      }
    }
  }

  std::vector<Limit> take() { return std::move(limits_); }

 private:
  bool has_room(std::size_t count, std::string_view field) {
    if (limits_.size() + count <= kLimitsMax) return true;
    problems_.push_back(invalid(field, fmt::format("makes more than {} limits", kLimitsMax)));
    return false;
  }

  std::vector<Error>& problems_;
  std::vector<Limit> limits_;
  std::vector<std::string> fields_;
};

std::optional<Limit> read_rate(const Members& members, std::string_view name, Unit unit) {
  const auto amount = members.amount(name, unit);
  if (!amount) return std::nullopt;
  return Limit::make(unit, kMinute, *amount);
}

std::optional<Limit> read_budget(const Members& members, std::string_view amount_name,
                                 std::string_view duration_name) {
  const auto amount = members.amount(amount_name, Unit::usd);
  const auto duration = members.read(duration_name, read_budget_duration);
  if (!amount) return std::nullopt;
  Limit budget = Limit::make(Unit::usd, duration.value_or(Period{}), *amount);
  budget.algorithm = Algorithm::fixed_window;  // As in LiteLLM, however short the period.
  return budget;
}

// LiteLLM takes a bare amount, or an object under either of two pairs of names.
std::optional<Limit> read_model_budget(const Members& entries, std::string_view model) {
  const json::object* object = entries.object.at(model).if_object();
  if (object == nullptr) {
    const auto amount = entries.amount(model, Unit::usd);
    return amount ? std::optional{Limit::make(Unit::usd, Period{}, *amount)} : std::nullopt;
  }
  using Names = std::array<std::string_view, 2>;
  const Names names = object->contains("max_budget") ? Names{"max_budget", "budget_duration"}
                                                     : Names{"budget_limit", "time_period"};
  const Members members{*object, entries.path(model) + ".", entries.problems};
  refuse_unknown_fields(*object, members.prefix, names, members.problems);
  return read_budget(members, names[0], names[1]);
}

}  // namespace

std::string_view closest_name(std::string_view name, std::span<const std::string_view> known) {
  constexpr std::size_t kLongestName = 64;
  if (name.empty() || name.size() > kLongestName) return {};
  const std::string lower = absl::AsciiStrToLower(std::string{name});
  std::string_view closest;
  std::size_t too_far = name.size() < 8 ? 2 : 3;
  for (const std::string_view candidate : known) {
    if (std::abs(std::ssize(lower) - std::ssize(candidate)) > 2) continue;
    const std::size_t distance = edit_distance(lower, candidate);
    if (distance >= too_far) continue;
    closest = candidate;
    too_far = distance;
  }
  return closest;
}

std::string suggest_name(std::string_view name, std::span<const std::string_view> known) {
  const std::string_view closest = closest_name(name, known);
  return closest.empty() ? "" : fmt::format("; did you mean {}?", closest);
}

void refuse_unknown_fields(const json::object& object, std::string_view prefix,
                           std::span<const std::string_view> known, std::vector<Error>& problems) {
  for (const auto& member : object) {
    const std::string_view name = member.key();
    if (std::ranges::find(known, name) != known.end()) continue;
    problems.push_back(invalid(std::string{prefix}.append(name),
                               "is not a known field" + suggest_name(name, known)));
  }
}

Result<std::vector<std::string>> read_models(const json::value& value, std::string_view field) {
  if (!value.is_array()) return invalid(field, "must be a list of model names");
  std::vector<std::string> models;
  for (const json::value& item : value.get_array()) {
    if (!item.is_string() || item.get_string().empty()) {
      return invalid(fmt::format("{}[{}]", field, models.size()), "must be a model's name");
    }
    models.emplace_back(item.get_string());
  }
  return models;
}

Result<Unit> read_unit(const json::value& value, std::string_view field) {
  return read_name<Unit>(value, kUnitNames, field);
}

Result<Period> read_period(const json::value& value, std::string_view field) {
  auto period = Period::parse(value.is_string() ? std::string_view{value.get_string()} : "");
  if (!period) return invalid(field, period.error().message);
  return period;
}

Result<std::int64_t> read_amount(const json::value& value, Unit unit, std::string_view field) {
  if (!value.is_number()) return invalid(field, "must be a number");
  const auto number = value.to_number<double>();
  if (number < 0) return invalid(field, "must not be negative");
  if (number == 0) return 0;
  if (unit == Unit::usd) return read_dollars(number, field);
  if (number != std::floor(number)) return invalid(field, "must be a whole number");
  if (number > kAmountMax) return invalid(field, fmt::format("must be at most {}", kAmountMax));
  return static_cast<std::int64_t>(number);
}

std::vector<Limit> read_limits(const json::value& value, std::string_view field,
                               std::vector<Error>& problems) {
  Gathering limits{problems};
  if (!value.is_null()) limits.add_list(value, field);
  return limits.take();
}

std::vector<Limit> read_limit_fields(const json::object& object, std::string_view prefix,
                                     std::vector<Error>& problems) {
  const Members members{object, std::string{prefix}, problems};
  Gathering limits{problems};
  if (const json::value* list = members.find("limits")) {
    limits.add_list(*list, members.path("limits"));
  }
  for (const auto& [name, unit] : {std::pair{"rpm_limit", Unit::requests},
                                   {"tpm_limit", Unit::tokens},
                                   {"max_parallel_requests", Unit::concurrent}}) {
    if (auto rate = read_rate(members, name, unit)) limits.add(*rate, members.path(name));
  }
  if (auto budget = read_budget(members, "max_budget", "budget_duration")) {
    limits.add(*budget, members.path("max_budget"));
  }
  const auto rate_in = [](Unit unit) {
    return [unit](const Members& entries, std::string_view model) {
      return read_rate(entries, model, unit);
    };
  };
  limits.add_by_model(members, "model_rpm_limit", rate_in(Unit::requests));
  limits.add_by_model(members, "model_tpm_limit", rate_in(Unit::tokens));
  limits.add_by_model(members, "model_max_budget", read_model_budget);
  return limits.take();
}

Result<Period> read_budget_duration(const json::value& value, std::string_view field) {
  if (value.is_string() && value.get_string() == "30d") return Period{Period::Kind::months, 1};
  return read_period(value, field);
}

json::value amount_json(std::int64_t amount, Unit unit) {
  if (unit != Unit::usd) return amount;
  if (amount % kDollar == 0) return amount / kDollar;
  return to_dollars(amount);
}

json::object limit_json(const Limit& limit) {
  json::object object;
  const bool is_timed = limit.unit != Unit::concurrent;
  object["unit"] = limit.unit_name();
  if (limit.per_session) object["scope"] = name_of(Scope::session);
  if (is_timed) object["per"] = limit.per.text();
  object["limit"] = amount_json(limit.limit, limit.unit);
  if (limit.burst != limit.limit) object["burst"] = amount_json(limit.burst, limit.unit);
  if (is_timed) object["algorithm"] = name_of(limit.algorithm);
  object["mode"] = name_of(limit.mode);
  if (!limit.models.empty())
    object["models"] = json::array(limit.models.begin(), limit.models.end());
  return object;
}

}  // namespace weir
