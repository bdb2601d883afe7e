-- The tables and columns of LiteLLM's database that `weir import litellm` meets.
SET search_path = public;

CREATE TABLE "LiteLLM_BudgetTable" (
  budget_id text PRIMARY KEY, max_budget float8, soft_budget float8, max_parallel_requests int,
  tpm_limit bigint, rpm_limit bigint, model_max_budget jsonb, budget_duration text,
  budget_reset_at timestamp(3), allowed_models text[] DEFAULT '{}',
  created_at timestamp(3) DEFAULT '2026-06-01', created_by text DEFAULT 'admin'
);
CREATE TABLE "LiteLLM_UserTable" (
  user_id text PRIMARY KEY, user_alias text, user_email text, user_role text, sso_user_id text,
  team_id text, teams text[] DEFAULT '{}', organization_id text, object_permission_id text,
  password text, models text[], metadata jsonb DEFAULT '{}', spend float8 DEFAULT 0,
  max_budget float8, budget_duration text, budget_reset_at timestamp(3), max_parallel_requests int,
  tpm_limit bigint, rpm_limit bigint, allowed_cache_controls text[] DEFAULT '{}',
  policies text[] DEFAULT '{}', model_spend jsonb DEFAULT '{}', model_max_budget jsonb DEFAULT '{}',
  created_at timestamp(3) DEFAULT '2026-06-01', updated_at timestamp(3) DEFAULT now()
);
CREATE TABLE "LiteLLM_TeamTable" (
  team_id text PRIMARY KEY, team_alias text, organization_id text, object_permission_id text,
  admins text[], members text[], members_with_roles jsonb DEFAULT '{}', metadata jsonb DEFAULT '{}',
  models text[], blocked boolean DEFAULT false, spend float8 DEFAULT 0, max_budget float8,
  soft_budget float8, budget_duration text, budget_reset_at timestamp(3), max_parallel_requests int,
  tpm_limit bigint, rpm_limit bigint, model_spend jsonb DEFAULT '{}',
  model_max_budget jsonb DEFAULT '{}', router_settings jsonb DEFAULT '{}', model_id int,
  team_member_permissions text[] DEFAULT '{}', access_group_ids text[] DEFAULT '{}',
  allow_team_guardrail_config boolean DEFAULT false, created_at timestamp(3) DEFAULT '2026-06-01'
);
CREATE TABLE "LiteLLM_VerificationToken" (
  token text PRIMARY KEY, key_name text, key_alias text, key_type text, user_id text, team_id text,
  budget_id text, organization_id text, project_id text, object_permission_id text, agent_id text,
  expires timestamp(3), blocked boolean, models text[], aliases jsonb DEFAULT '{}',
  config jsonb DEFAULT '{}', permissions jsonb DEFAULT '{}', metadata jsonb DEFAULT '{}',
  allowed_routes text[] DEFAULT '{}', spend float8 DEFAULT 0, max_budget float8,
  budget_duration text, budget_reset_at timestamp(3), max_parallel_requests int, tpm_limit bigint,
  rpm_limit bigint, model_spend jsonb DEFAULT '{}', model_max_budget jsonb DEFAULT '{}',
  budget_limits jsonb, soft_budget_cooldown boolean DEFAULT false, rotation_count int DEFAULT 0,
  auto_rotate boolean DEFAULT false, last_active timestamp(3) DEFAULT now(),
  created_at timestamp(3) DEFAULT '2026-06-01', created_by text DEFAULT 'admin'
);
CREATE TABLE "LiteLLM_EndUserTable" (
  user_id text PRIMARY KEY, alias text, spend float8 DEFAULT 0, budget_id text,
  blocked boolean DEFAULT false, allowed_model_region text, default_model text
);
CREATE TABLE "LiteLLM_TeamMembership" (
  user_id text, team_id text, spend float8 DEFAULT 0, budget_id text, PRIMARY KEY (user_id, team_id)
);
CREATE TABLE "LiteLLM_OrganizationTable" (
  organization_id text PRIMARY KEY, budget_id text, models text[], metadata jsonb DEFAULT '{}'
);
CREATE TABLE "LiteLLM_TagTable" (tag_name text PRIMARY KEY, budget_id text);
