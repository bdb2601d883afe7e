#include "transfer/litellm_accounts.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

#include "accounts/field_rules.h"
#include "core/text.h"
#include "transfer/litellm_restrictions.h"

namespace weir {
namespace {

using Weight = ImportRemark::Weight;

// Columns that restrict nothing. Any other must fit one of weir's fields, or it is a restriction,
// so that one which a later LiteLLM adds is not passed over.
constexpr auto kBookkeeping = std::to_array<std::string_view>({"created_at",
                                                               "created_by",
                                                               "updated_at",
                                                               "updated_by",
                                                               "settings_updated_at",
                                                               "last_active",
                                                               "spend",
                                                               "total_spend",
                                                               "model_spend",
                                                               "budget_reset_at",
                                                               "soft_budget_cooldown",
                                                               "rotation_count",
                                                               "last_rotation_at",
                                                               "key_rotation_at",
                                                               "rotation_interval",
                                                               "allowed_cache_controls",
                                                               "teams",
                                                               "admins",
                                                               "members",
                                                               "members_with_roles",
                                                               "team_member_permissions",
                                                               "default_team_member_models",
                                                               "allow_team_guardrail_config",
                                                               "expires",
                                                               "key_name"});

// Fields that only describe, or give rights, so that leaving one out loosens nothing.
constexpr auto kDescriptive = std::to_array<std::string_view>(
    {"key_alias", "user_email", "user_alias", "sso_user_id", "team_alias", "alias", "metadata",
     "soft_budget", "user_role"});

// LiteLLM keeps these settings in metadata.
constexpr auto kInMetadata = std::to_array<std::string_view>(
    {"model_rpm_limit", "model_tpm_limit", "guardrails", "policies", "enforced_params",
     "allowed_routes", "allowed_passthrough_routes", "rpm_limit_type", "tpm_limit_type",
     "temp_budget_increase"});

constexpr std::string_view kDashboardTeam = "litellm-dashboard";
constexpr std::string_view kWholeProxyUser = "litellm-proxy-budget";

bool is_among(std::span<const std::string_view> names, std::string_view name) {
  return std::ranges::find(names, name) != names.end();
}

void lift_from_metadata(json::object& row) {
  if (!row.contains("metadata") || !row["metadata"].is_object()) return;
  json::object metadata = std::move(row["metadata"].get_object());
  for (const std::string_view name : kInMetadata) {
    const json::value* value = metadata.if_contains(name);
    if (value != nullptr && !is_blank(*value)) row[name] = *value;
    metadata.erase(name);
  }
  row["metadata"] = std::move(metadata);
}

// LiteLLM stores a key's type as the group of routes that it may call.
void read_key_type(json::object& row) {
  for (const auto& [routes, type] : {std::pair{"llm_api_routes", "llm_api"},
                                     {"management_routes", "management"},
                                     {"info_routes", "read_only"}}) {
    const json::value* allowed = row.if_contains("allowed_routes");
    if (allowed == nullptr || *allowed != json::array{routes}) continue;
    row.erase("allowed_routes");
    row["key_type"] = type;
  }
}

json::array members_in(const json::object& team) {
  json::array members;
  const json::value* listed = team.if_contains("members_with_roles");
  if (listed == nullptr || !listed->is_array()) return members;
  for (const json::value& member : listed->get_array()) {
    const std::string_view user = member.is_object() ? text_in(member.get_object(), "user_id") : "";
    if (user.empty() || user.size() > kNameBytesMax) continue;
    const bool is_admin = text_in(member.get_object(), "role") == "admin";
    members.push_back(json::object{{"user_id", user}, {"role", is_admin ? "admin" : "user"}});
  }
  return members;
}

class Translator {
 public:
  Translator(const LitellmTables& tables, const std::set<std::string>& ignored, Time now)
      : tables_{tables}, linked_{tables}, ignored_{ignored}, now_{now} {}

  Incoming translate() && {
    incoming_.source = tables_.identity;
    for (const std::string& text : tables_.remarks) incoming_.remarks.push_back({.text = text});
    for (const auto& [kind, rows] : {std::pair{Kind::budget, &tables_.budgets},
                                     {Kind::user, &tables_.users},
                                     {Kind::team, &tables_.teams},
                                     {Kind::key, &tables_.keys},
                                     {Kind::customer, &tables_.customers}}) {
      for (const auto& [name, row] : *rows) {
        if (is_wanted(kind, name, row)) add(kind, name, row);
      }
    }
    return std::move(incoming_);
  }

 private:
  bool is_wanted(Kind kind, const std::string& name, const json::object& row) {
    if (kind == Kind::key && text_in(row, "team_id") == kDashboardTeam) return false;
    if (kind == Kind::user && name == kWholeProxyUser) {
      incoming_.remarks.push_back(
          {.text = "What was spent of litellm_settings.max_budget is not carried over."});
      return false;
    }
    const bool is_sound =
        kind == Kind::key ? key_hash(name) == name : !name.empty() && name.size() <= kNameBytesMax;
    if (is_sound) return true;
    // A token that is not a hash may be a secret, so it is not shown.
    const IncomingAccount account{kind, kind == Kind::key ? "with no alias" : name.substr(0, 40),
                                  row};
    incoming_.remarks.push_back(
        {Weight::left_out, account.text(),
         kind == Kind::key ? "Its token is not a SHA-256 hash." : "Its id is empty or too long."});
    return false;
  }

  void add(Kind kind, const std::string& name, const json::object& row) {
    IncomingAccount& account = incoming_.accounts.emplace_back(IncomingAccount{kind, name, row});
    json::object& fields = account.fields;
    std::set<std::string> restrictions = linked_.take_from(kind, fields);
    for (const std::string_view column : kBookkeeping) fields.erase(column);
    if (kind == Kind::user) fields.erase("team_id");
    lift_from_metadata(fields);
    read_key_type(fields);
    drop_misfits(account, restrictions);
    follow_links(account, restrictions);
    if (kind == Kind::budget) {
      budget_restrictions_[name] = std::move(restrictions);
      return;
    }
    read_spend(account, row, restrictions);
    if (kind == Kind::team) fields["members"] = members_in(row);
    if (kind == Kind::key) copy_members(row, {"expires", "key_name"}, fields);
    std::erase_if(restrictions, [&](const std::string& each) { return ignored_.contains(each); });
    if (restrictions.empty()) return;
    fields["blocked"] = true;
    incoming_.remarks.push_back(
        {Weight::blocked, account.text(),
         fmt::format("weir cannot enforce its {}.", fmt::join(restrictions, ", ")), restrictions});
  }

  // Leaves only what the API would accept.
  void drop_misfits(IncomingAccount& account, std::set<std::string>& restrictions) {
    for (const auto& [name, value] : json::object{account.fields}) {
      json::object alone;
      copy_members(account.fields, {name}, alone);
      const Result<> fits = check_fields(account.kind, alone, false);
      if (fits) continue;
      if (is_among(kDescriptive, name)) {
        note(account, "Left out: " + fits.error().message + ".");
      } else {
        restrictions.emplace(name);
      }
      account.fields.erase(name);
    }
  }

  void follow_links(IncomingAccount& account, std::set<std::string>& restrictions) {
    for (const auto& [link, rows] :
         {std::pair{"team_id", &tables_.teams}, {"budget_id", &tables_.budgets}}) {
      const std::string_view id = text_in(account.fields, link);
      if (id.empty() || rows->contains(id)) continue;
      account.fields.erase(link);
      restrictions.insert(fmt::format("unknown_{}", link));
    }
    const auto budget = budget_restrictions_.find(text_in(account.fields, "budget_id"));
    if (budget == budget_restrictions_.end()) return;
    restrictions.insert(budget->second.begin(), budget->second.end());
  }

  void read_spend(IncomingAccount& account, const json::object& row,
                  std::set<std::string>& restrictions) {
    const json::object* budget = row_named(tables_.budgets, text_in(row, "budget_id"));
    const json::object& periodic =
        budget == nullptr || row.contains("budget_duration") ? row : *budget;
    account.spend_period = text_in(periodic, "budget_duration");
    account.created_at = std::min(now_, parse_time(text_in(row, "created_at")).value_or(kEpoch));
    const json::value* spend = row.if_contains("spend");
    // LiteLLM clears a period's spend some minutes after its end, and only while it runs.
    if (spend == nullptr ||
        (!account.spend_period.empty() &&
         parse_time(text_in(periodic, "budget_reset_at")).value_or(kNever) <= now_)) {
      return;
    }
    if (!spend->is_number() || spend->to_number<double>() * kDollar > kAmountMax) {
      restrictions.emplace("spend");
      return;
    }
    account.spend = std::llround(std::max(0.0, spend->to_number<double>()) * kDollar);
    const bool by_model = row.contains("model_max_budget") ||
                          (budget != nullptr && budget->contains("model_max_budget"));
    if (by_model && account.spend > 0)
      note(account, "Its budgets for single models start unspent.");
  }

  void note(const IncomingAccount& account, std::string text) {
    incoming_.remarks.push_back({Weight::note, account.text(), std::move(text)});
  }

  const LitellmTables& tables_;
  LinkedRestrictions linked_;
  const std::set<std::string>& ignored_;
  Time now_;
  Incoming incoming_;
  std::map<std::string, std::set<std::string>, std::less<>> budget_restrictions_;
};

}  // namespace

std::string IncomingAccount::text() const {
  const std::string_view alias = text_in(fields, "key_alias");
  return fmt::format("{} {}", name_of(kind), alias.empty() ? name : alias);
}

Incoming translate_litellm(const LitellmTables& tables, const std::set<std::string>& ignored,
                           Time now) {
  return Translator{tables, ignored, now}.translate();
}

}  // namespace weir
