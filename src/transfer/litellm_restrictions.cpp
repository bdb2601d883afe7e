#include "transfer/litellm_restrictions.h"

#include <algorithm>

namespace weir {
namespace {

bool has_any(const json::object* row, std::initializer_list<std::string_view> columns) {
  return row != nullptr && std::ranges::any_of(columns, [&](std::string_view column) {
           const json::value* value = row->if_contains(column);
           return value != nullptr && !is_blank(*value);
         });
}

const json::object* metadata_of(const LitellmTables::Row* row) {
  const json::value* metadata = row == nullptr ? nullptr : row->if_contains("metadata");
  return metadata == nullptr ? nullptr : metadata->if_object();
}

bool limits_models(const LitellmTables::Row& row) {
  const json::value* models = row.if_contains("models");
  return models != nullptr && *models != json::array{"all-proxy-models"};
}

}  // namespace

const LitellmTables::Row* row_named(const LitellmTables::ById& rows, std::string_view id) {
  const auto found = rows.find(id);
  return id.empty() || found == rows.end() ? nullptr : &found->second;
}

LinkedRestrictions::LinkedRestrictions(const LitellmTables& tables) : tables_{tables} {
  for (const LitellmTables::Row& row : tables.memberships) {
    if (!budget_binds(row)) continue;
    limited_in_team_.emplace(text_in(row, "user_id"), text_in(row, "team_id"));
  }
  for (const LitellmTables::Row& row : tables.organization_memberships) {
    if (!budget_binds(row)) continue;
    limited_in_organization_.emplace(text_in(row, "user_id"), text_in(row, "organization_id"));
  }
}

bool LinkedRestrictions::budget_binds(const LitellmTables::Row& holder) const {
  return has_any(row_named(tables_.budgets, text_in(holder, "budget_id")),
                 {"max_budget", "max_parallel_requests", "tpm_limit", "rpm_limit",
                  "model_max_budget", "allowed_models"});
}

// Its other lists are of routes that weir does not serve.
bool LinkedRestrictions::permission_binds(const LitellmTables::Row& holder) const {
  return has_any(row_named(tables_.permissions, text_in(holder, "object_permission_id")),
                 {"models", "blocked_tools", "vector_stores"});
}

bool LinkedRestrictions::group_binds(const LitellmTables::ById& groups, std::string_view id) const {
  const LitellmTables::Row* group = row_named(groups, id);
  if (group == nullptr) return false;
  return budget_binds(*group) || permission_binds(*group) || limits_models(*group) ||
         has_any(group, {"blocked", "model_rpm_limit", "model_tpm_limit"}) ||
         has_any(metadata_of(group),
                 {"model_rpm_limit", "model_tpm_limit", "guardrails", "policies"});
}

bool LinkedRestrictions::membership_binds(const LitellmTables::Row& key) const {
  const std::string_view user = text_in(key, "user_id");
  const std::string_view team = text_in(key, "team_id");
  if (user.empty()) return false;
  const json::object* metadata = metadata_of(row_named(tables_.teams, team));
  return limited_in_team_.contains({user, team}) ||
         (metadata != nullptr &&
          budget_binds({{"budget_id", text_in(*metadata, "team_member_budget_id")}}));
}

std::set<std::string> LinkedRestrictions::take_from(Kind kind, LitellmTables::Row& row) const {
  std::set<std::string> names;
  std::string_view organization = text_in(row, "organization_id");
  if (kind != Kind::user && group_binds(tables_.organizations, organization)) {
    names.emplace("organization_id");
  }
  if (group_binds(tables_.projects, text_in(row, "project_id"))) names.emplace("project_id");
  if (permission_binds(row)) names.emplace("object_permission_id");
  if (kind == Kind::key) {
    if (membership_binds(row)) names.emplace("team_member_budget");
    const LitellmTables::Row* team = row_named(tables_.teams, text_in(row, "team_id"));
    if (organization.empty() && team != nullptr) organization = text_in(*team, "organization_id");
    if (limited_in_organization_.contains({text_in(row, "user_id"), organization})) {
      names.emplace("organization_member_budget");
    }
  }
  for (const char* link : {"organization_id", "project_id", "object_permission_id"})
    row.erase(link);
  return names;
}

}  // namespace weir
