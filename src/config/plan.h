#pragma once

#include <boost/json/fwd.hpp>
#include <optional>
#include <string>
#include <vector>

#include "core/controls.h"
#include "limits/limit.h"

namespace weir {

// A tier, from the config file or /plans.
struct Plan {
  std::string name;
  std::vector<Limit> limits;
  std::vector<std::string> models;   // Patterns. Empty: every model.
  std::optional<Priority> priority;  // The highest that its callers may ask for.
  std::optional<double> weight;      // Its share of a saturated model.
  std::optional<absl::TimeZone> zone;
  std::vector<int> warn_at;  // Percent, ascending. Empty: the gateway's.
  Controls controls;
  std::string after_expiry;  // The plan that follows a subscription's end. Empty: refusal.
};

// Reads the fields limits (and its shorthand), models, priority, timezone, warn_at and
// after_expiry, and adds every problem found, an unknown field included. `prefix` is the object's
// path with its final dot, if any. Whether after_expiry exists is for the caller to check.
Plan read_plan(std::string name, const boost::json::object& fields, std::string_view prefix,
               std::vector<Error>& problems);
// The fields that read_plan reads, so without the name.
boost::json::object plan_json(const Plan& plan);

Result<double> read_share(const boost::json::value& value, std::string_view field);
Result<absl::TimeZone> read_zone(const boost::json::value& value, std::string_view field);
// A list of percentages, sorted.
Result<std::vector<int>> read_warn_at(const boost::json::value& value, std::string_view field);

Result<std::int64_t> read_token_count(const boost::json::value& value, std::string_view field);
// From 0 to 1, in thousandths.
Result<int> read_weight(const boost::json::value& value, std::string_view field);

}  // namespace weir
