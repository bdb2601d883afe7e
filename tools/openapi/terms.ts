// The fields that keys, users, teams, customers, budgets and plans share.
import { define, type Members, optional } from "./schema.ts";

define({
  Unit: "requests|tokens|input_tokens|output_tokens|usd|concurrent|sessions",
  Scope: "gateway|team|user|key|customer|session",
  Owner: { scope: "Scope", id: "string" },
});

export const limit: Members = {
  unit: "Unit",
  limit: "number",
  "per?": "string # second, minute, hour, day, week, month, total or a duration such as 5h",
  "algorithm?": "token_bucket|leaky_bucket|sliding_window|fixed_window",
  "mode?": "hard|soft|shadow",
  "burst?": "number",
  "models?": "string[]",
  "scope?": "string # `session` puts the limit on each session",
};
define({ Limit: limit });

export const limitFields: Members = {
  limits: "Limit[]?",
  rpm_limit: "integer?",
  tpm_limit: "integer?",
  max_parallel_requests: "integer?",
  max_budget: "number?",
  budget_duration: "string?",
  model_rpm_limit: "object?",
  model_tpm_limit: "object?",
  model_max_budget: "object?",
};

export const controls: Members = {
  models: "string[]? # Names or * patterns. Empty: all",
  priority: "string? # low, normal or critical: the highest that calls may ask for",
  weight: "number? # Its share of a queue",
  timezone: "string?",
  default_output_tokens: "integer?",
  max_output_tokens: "integer?",
  max_context_tokens: "integer?",
  prompt_caching: "boolean?",
  cached_token_weight: "number?",
};

export const subscription: Members = {
  plan: "string?",
  timezone: "string?",
  plan_starts_at: "string? # A time, or a date for local midnight",
  plan_expires_at: "string? # Likewise",
};

export const stamps: Members = {
  created_at: "time",
  created_by: "string",
  updated_at: "time",
  updated_by: "string",
};

export const ownerName = optional({
  key: "string # A secret, or its SHA-256",
  user_id: "string",
  team_id: "string",
  customer_id: "string",
});
