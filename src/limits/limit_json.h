#pragma once

#include <array>
#include <boost/json/fwd.hpp>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/result.h"
#include "limits/limit.h"

// Limits as the config file and the API write them. `field` is the path to the value, such as
// "limits"; each error's `param` and message name the exact place, such as "limits[2].per".
namespace weir {

inline constexpr std::size_t kLimitsMax = 256;  // For one owner or plan.

// The members that read_limit_fields reads.
inline constexpr std::array<std::string_view, 9> kLimitFields{
    "limits",          "rpm_limit",       "tpm_limit",       "max_parallel_requests", "max_budget",
    "budget_duration", "model_rpm_limit", "model_tpm_limit", "model_max_budget"};

// The known name that `name` most likely misspells. Empty if none is close.
std::string_view closest_name(std::string_view name, std::span<const std::string_view> known);
// "; did you mean X?" to end a message with, or nothing.
std::string suggest_name(std::string_view name, std::span<const std::string_view> known);
// Adds a problem for each member that is not known. `prefix` is as for read_limit_fields.
void refuse_unknown_fields(const boost::json::object& object, std::string_view prefix,
                           std::span<const std::string_view> known, std::vector<Error>& problems);

// A list of model names or patterns, in the order given.
Result<std::vector<std::string>> read_models(const boost::json::value& value,
                                             std::string_view field);
Result<Unit> read_unit(const boost::json::value& value, std::string_view field);
Result<Period> read_period(const boost::json::value& value, std::string_view field);
// From 0 to kAmountMax: dollars for `usd`, else a whole number.
Result<std::int64_t> read_amount(const boost::json::value& value, Unit unit,
                                 std::string_view field);

// Reads a list of limits and adds every problem found to `problems`. Two limits with the same
// subject are a problem.
std::vector<Limit> read_limits(const boost::json::value& value, std::string_view field,
                               std::vector<Error>& problems);

// Reads `limits` and LiteLLM's shorthand for it from an object, ignoring its other members:
// rpm_limit, tpm_limit, max_parallel_requests, max_budget with budget_duration, model_rpm_limit,
// model_tpm_limit and model_max_budget. `prefix` is the object's path with its final dot, if any.
std::vector<Limit> read_limit_fields(const boost::json::object& object, std::string_view prefix,
                                     std::vector<Error>& problems);

// LiteLLM's budget_duration: a period, except that "30d" is the calendar month.
Result<Period> read_budget_duration(const boost::json::value& value, std::string_view field);

boost::json::value amount_json(std::int64_t amount, Unit unit);
boost::json::object limit_json(const Limit& limit);

}  // namespace weir
