#include "accounts/field_rules.h"

#include <algorithm>
#include <array>

#include "accounts/fields.h"
#include "config/plan.h"
#include "limits/limit_json.h"

namespace weir {
namespace {

constexpr unsigned bit(Kind kind) { return 1U << static_cast<unsigned>(kind); }
constexpr unsigned kKey = bit(Kind::key);
constexpr unsigned kUser = bit(Kind::user);
constexpr unsigned kTeam = bit(Kind::team);
constexpr unsigned kCustomer = bit(Kind::customer);
constexpr unsigned kBudget = bit(Kind::budget);
constexpr unsigned kPlan = bit(Kind::plan);
constexpr unsigned kGrant = bit(Kind::grant);
constexpr unsigned kOwner = kKey | kUser | kTeam | kCustomer;
constexpr unsigned kLimited = kOwner | kBudget | kPlan;

using Name = std::string_view;

// Read together with other fields, by whatever acts on them.
void later(Fields& /*fields*/, Name /*name*/) {}
void text(Fields& fields, Name name) { fields.text(name); }
void texts(Fields& fields, Name name) { fields.texts(name); }
void flag(Fields& fields, Name name) { fields.flag(name); }
void moment(Fields& fields, Name name) { fields.time(name); }
void zone(Fields& fields, Name name) { fields.read(name, read_zone); }
void models(Fields& fields, Name name) { fields.read(name, read_models); }
void percentages(Fields& fields, Name name) { fields.read(name, read_warn_at); }
void token_count(Fields& fields, Name name) { fields.read(name, read_token_count); }
void weight(Fields& fields, Name name) { fields.read(name, read_weight); }
void share(Fields& fields, Name name) { fields.read(name, read_share); }
void own_use(Fields& fields, Name name) { fields.fail(name, "is set by weir"); }

void dollars(Fields& fields, Name name) {
  const auto amount = read_amount(*fields.value(name), Unit::usd, name);
  if (!amount) fields.fail(amount.error());
}

void priority(Fields& fields, Name name) {
  if (!parse_priority(fields.text(name))) fields.fail(name, "must be low, normal or critical");
}

void role(Fields& fields, Name name) {
  fields.choice(name, {"caller", "meter", "read_only", "admin"});
}

void key_type(Fields& fields, Name name) {
  fields.choice(name, {"default", "llm_api", "management", "read_only"});
}

void user_role(Fields& fields, Name name) {
  fields.choice(name,
                {"proxy_admin", "proxy_admin_viewer", "internal_user", "internal_user_viewer"});
}

void best_effort(Fields& fields, Name name) { fields.choice(name, {"best_effort_throughput"}); }

void no_spend(Fields& fields, Name name) {
  const json::value& spend = *fields.value(name);
  if (spend.is_number() && spend.to_number<double>() == 0) return;
  fields.fail(spend_is_fixed());
}

void source(Fields& fields, Name name) { fields.choice(name, {"api", "config"}); }

void use_grants(Fields& fields, Name name) {
  fields.fail(name, "is not supported; add allowance with /grants");
}

void unsupported(Fields& fields, Name name) {
  if (*fields.value(name) == false) return;
  fields.fail(name, "is not supported by weir, so it would have no effect; leave it out");
}

// LiteLLM also reads these restrictions from metadata.
void metadata(Fields& fields, Name name) {
  const json::object* object = fields.value(name)->if_object();
  if (object == nullptr) {
    fields.fail(name, "must be an object");
    return;
  }
  for (const Name inner : {"model_rpm_limit", "model_tpm_limit", "guardrails", "policies",
                           "enforced_params", "allowed_routes", "allowed_passthrough_routes"}) {
    const json::value* value = object->if_contains(inner);
    if (value == nullptr || is_blank(*value)) continue;
    fields.fail(std::string{name}.append(".").append(inner),
                "would restrict nothing, since weir only stores metadata");
  }
}

enum class Unset : std::uint8_t { null, list, object, no };

struct Rule {
  Name name;
  unsigned kinds;
  Place place;
  void (*check)(Fields&, Name) = unsupported;  // Not called for null.
  Unset unset = Unset::null;                   // How it is shown.
};

using enum Place;
// clang-format off
constexpr auto kRules = std::to_array<Rule>({
    {"key_alias",             kKey,                details,      text},
    {"key_name",              kKey,                details,      own_use},
    {"user_id",               kKey,                details,      text},
    {"team_id",               kKey,                details,      text},
    {"user_email",            kUser,               details,      text},
    {"user_alias",            kUser,               details,      text},
    {"sso_user_id",           kUser,               details,      text},
    {"team_alias",            kTeam,               details,      text},
    {"alias",                 kCustomer,           details,      text},
    {"budget_id",             kOwner,              details,      text},
    {"blocked",               kOwner,              details,      flag, Unset::no},
    {"metadata",              kOwner,              details,      metadata, Unset::object},
    {"tags",                  kKey | kTeam,        details,      texts, Unset::list},
    {"soft_budget",           kOwner | kBudget,    details,      dollars},

    {"role",                  kKey,                settings,     role},
    {"key_type",              kKey,                settings,     key_type},
    {"ceilings",              kKey,                settings,     own_use},
    {"exclusive",             kCustomer,           settings,     own_use, Unset::no},
    {"user_role",             kUser,               settings,     user_role},
    {"models",                kOwner | kPlan,      settings,     models, Unset::list},
    {"priority",              kOwner | kPlan,      settings,     priority},
    {"weight",                kOwner | kPlan,      settings,     share},
    {"default_output_tokens", kOwner | kPlan,      settings,     token_count},
    {"max_output_tokens",     kOwner | kPlan,      settings,     token_count},
    {"max_context_tokens",    kOwner | kPlan,      settings,     token_count},
    {"prompt_caching",        kOwner | kPlan,      settings,     flag},
    {"cached_token_weight",   kOwner | kPlan,      settings,     weight},
    {"limits",                kLimited,            settings,     later, Unset::list},
    {"rpm_limit",             kLimited,            settings,     later},
    {"tpm_limit",             kLimited,            settings,     later},
    {"max_parallel_requests", kLimited,            settings,     later},
    {"max_budget",            kLimited,            settings,     later},
    {"budget_duration",       kLimited,            settings,     later},
    {"model_rpm_limit",       kLimited,            settings,     later},
    {"model_tpm_limit",       kLimited,            settings,     later},
    {"model_max_budget",      kLimited,            settings,     later, Unset::object},
    {"timezone",              kPlan,               settings,     zone},
    {"warn_at",               kPlan,               settings,     percentages},
    {"after_expiry",          kPlan,               settings,     text},
    {"unit",                  kGrant,              settings,     later},
    {"per",                   kGrant,              settings,     later},
    {"models",                kGrant,              settings,     later, Unset::list},
    {"amount",                kGrant,              settings,     later},
    {"starts_at",             kGrant,              settings,     own_use},
    {"duration",              kGrant,              details,      later},
    {"reason",                kGrant,              details,      text},

    {"plan",                  kOwner,              subscription, text},
    {"timezone",              kOwner,              subscription, zone},
    {"plan_starts_at",        kOwner,              subscription, moment},
    {"plan_expires_at",       kOwner,              subscription, moment},
    {"plan_changes",          kOwner,              subscription, own_use, Unset::list},

    {"key",                   kKey,                request,      text},
    {"duration",              kKey,                request,      later},
    {"user_id",               kUser | kCustomer,   request,      text},
    {"team_id",               kTeam | kCustomer,   request,      text},
    {"owner_user_id",         kCustomer,           request,      text},
    {"owner_key",             kCustomer,           request,      text},
    {"budget_id",             kBudget,             request,      text},
    {"name",                  kPlan,               request,      text},
    {"source",                kPlan,               request,      source},
    {"spend",                 kOwner,              request,      no_spend},
    {"rpm_limit_type",        kKey | kTeam,        request,      best_effort},
    {"tpm_limit_type",        kKey | kTeam,        request,      best_effort},
    {"auto_create_key",       kUser,               creation,     flag},
    {"key_alias",             kUser,               creation,     text},
    {"duration",              kUser,               creation,     later},
    {"team_id",               kUser,               creation,     text},
    {"teams",                 kUser,               creation,     texts},
    {"members_with_roles",    kTeam,               creation,     later},

    {"temp_budget_increase",  kKey,                refused,      use_grants},
    {"temp_budget_expiry",    kKey,                refused,      use_grants},
    {"access_group_ids",      kOwner,              refused},
    {"admins",                kTeam,               refused},
    {"agent_id",              kOwner,              refused},
    {"aliases",               kKey | kUser,        refused},
    {"allowed_cache_controls", kOwner,             refused},
    {"allowed_model_region",  kCustomer,           refused},
    {"allowed_passthrough_routes", kOwner,         refused},
    {"allowed_routes",        kOwner,              refused},
    {"auto_rotate",           kKey,                refused},
    {"config",                kKey | kUser,        refused},
    {"default_model",         kCustomer,           refused},
    {"enforced_params",       kOwner,              refused},
    {"guardrails",            kOwner,              refused},
    {"members",               kTeam,               refused},
    {"model_aliases",         kTeam,               refused},
    {"new_master_key",        kKey,                refused},
    {"object_permission",     kOwner,              refused},
    {"organization_id",       kOwner,              refused},
    {"organizations",         kUser,               refused},
    {"permissions",           kKey | kUser,        refused},
    {"policies",              kOwner,              refused},
    {"project_id",            kOwner,              refused},
    {"prompts",               kOwner,              refused},
    {"rotation_interval",     kKey,                refused},
    {"router_settings",       kOwner,              refused},
    {"send_invite_email",     kKey | kUser,        refused},
    {"team_member_budget",    kTeam,               refused},
    {"team_member_rpm_limit", kTeam,               refused},
    {"team_member_tpm_limit", kTeam,               refused},
});
// clang-format on

bool applies(const Rule& rule, Kind kind) { return (rule.kinds & bit(kind)) != 0; }
bool is_stored(const Rule& rule, Kind kind) { return applies(rule, kind) && rule.place <= details; }

json::value unset_value(Unset unset) {
  if (unset == Unset::list) return json::array();
  if (unset == Unset::object) return json::object();
  return unset == Unset::no ? json::value(false) : json::value();
}

}  // namespace

Error spend_is_fixed() {
  return invalid("spend",
                 "cannot be set, since it is the sum of the ledger; add allowance with /grants");
}

Result<> check_fields(Kind kind, const json::object& given, bool creating) {
  Fields fields{given};
  for (const Rule& rule : kRules) {
    // Reading a name also offers it to whoever sends an unknown one.
    if ((rule.place == refused || rule.check == own_use) && !given.contains(rule.name)) continue;
    const json::value* value = applies(rule, kind) ? fields.value(rule.name) : nullptr;
    if (value == nullptr || (rule.place >= creation && is_blank(*value))) continue;
    if (rule.place == creation && !creating) fields.fail(rule.name, "applies only on creation");
    rule.check(fields, rule.name);
  }
  // Blank values are dropped on merging, and a blank limit must not pass for no limit.
  std::vector<Error> problems;
  read_limit_fields(given, "", problems);
  if (!problems.empty()) fields.fail(problems.front());
  return fields.check();
}

void merge_fields(Kind kind, const json::object& given, json::object& fields) {
  for (const Rule& rule : kRules) {
    const json::value* value = is_stored(rule, kind) ? given.if_contains(rule.name) : nullptr;
    if (value == nullptr || rule.check == own_use) continue;
    if (is_blank(*value)) {
      fields.erase(rule.name);
    } else {
      fields[rule.name] = *value;
    }
  }
}

json::object fields_in(Kind kind, const json::object& fields, Place place) {
  json::object part;
  for (const Rule& rule : kRules) {
    if (applies(rule, kind) && rule.place == place) copy_members(fields, {rule.name}, part);
  }
  return part;
}

json::object shown_fields(Kind kind, const json::object& fields) {
  json::object shown;
  for (const Rule& rule : kRules) {
    if (!is_stored(rule, kind)) continue;
    const json::value* value = fields.if_contains(rule.name);
    shown[rule.name] = value != nullptr ? *value : unset_value(rule.unset);
  }
  return shown;
}

}  // namespace weir
