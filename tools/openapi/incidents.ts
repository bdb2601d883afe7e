import { area, pageOf, paging } from "./routes.ts";
import { define, type Members, mapOf, optional, orNull } from "./schema.ts";

const route = area("Incidents");

const strategy: Members = {
  strategy: "Strategy",
  percent: "number # For proportional and combined",
  days: "integer # For extension",
};
const told: Members = {
  id: "string",
  title: "string",
  notice: "string?",
  status: "IncidentStatus",
  from: "time",
  to: "time?",
};
const reach: Members = {
  models: "string[]",
  plans: "string[]",
  public: "boolean",
  compensation: "Compensation?",
};
const updates: Members = {
  updates: [{ at: "time", status: "IncidentStatus?", message: "string" }],
};
const use: Members = {
  requests: "integer",
  failed: "integer",
  refused: "integer",
  tokens: "integer",
  usd: "number",
};
const group: Members = { owners: "integer", ...use };

define({
  Strategy: "refund|reset|proportional|combined|extension",
  IncidentStatus: "investigating|identified|monitoring|resolved",
  Compensation: {
    ...optional({
      ...strategy,
      expires_in: "string # The life of its grants",
      ceiling: mapOf("number # The most to give in the unit"),
    }),
    strategy: "Strategy",
  },
  Incident: {
    ...told,
    ...reach,
    ...updates,
    declared_at: "time",
    declared_by: "string",
    job: orNull({
      state: "running|done|failed",
      progress: "Progress",
      error: "string?",
      started_by: "string",
      started_at: "time",
      updated_at: "time",
    }),
    "reading?": "Progress # While this node reads the ledger for it",
    compensated: "integer # Owners that received something",
    given: mapOf("number"),
  },
  Award: {
    kind: "returned|grant|extension",
    ...optional({
      unit: "Unit",
      per: "string?",
      models: "string[]",
      amount: "number",
      days: "integer",
      days_of_use: "number?",
      expires_at: "time",
    }),
  },
  Receipt: {
    incident: "string",
    title: "string",
    scope: "Scope",
    strategy: "Strategy",
    applied_at: "time",
    summary: "string",
    items: "Award[]",
  },
});

const changes = optional({
  ...told,
  ...reach,
  from: "string",
  to: "string? # Leave it out while the incident lasts",
});

route("POST /incidents", "Declare an incident", {
  body: { ...changes, title: "string", from: "string" },
  reply: "Incident",
});
route("GET /incidents", "List incidents, the newest first", {
  query: paging,
  reply: pageOf("data", "Incident"),
});
route("GET /incidents/{id}", "One incident", { reply: "Incident" });
route("PATCH /incidents/{id}", "Change an incident", { body: changes, reply: "Incident" });
route("POST /incidents/{id}/updates", "Add news", {
  body: { message: "string", "status?": "IncidentStatus" },
  reply: "Incident",
});
route("GET /incidents/{id}/impact", "Who was affected, and what each would get", {
  query: {
    ...strategy,
    ...paging,
    only: "string # `nothing` lists those who would get nothing",
    format: "json|csv",
    by: "owner|plan|hour # For CSV",
  },
  reply: {
    incident: "string",
    compensation: "Compensation?",
    totals: { ...group, given_nothing: "integer", gives: mapOf("number"), over_ceiling: "boolean" },
    unknown: { models: "string[]", plans: "string[]" },
    by_plan: [{ plan: "string?", ...group }],
    by_hour: [{ hour: "time", plan: "string?", ...group }],
    ...pageOf("owners", {
      scope: "Scope",
      id: "string",
      plan: "string?",
      ...use,
      baseline: orNull({ requests: "number", tokens: "number", usd: "number" }),
      times_baseline: "number?",
      strategy: "Strategy?",
      summary: "string?",
      receives: "Award[]",
      nothing: "string? # Why it gets nothing",
      applied: "boolean",
    }),
  },
  text: { "text/csv": "Every row of one table" },
});
route("POST /incidents/{id}/apply", "Compensate those affected; safe to repeat", {
  body: optional({ compensation: "Compensation", background: "boolean" }),
  reply: "Incident",
  also: { 202: "With background: it has begun" },
});
route("GET /status", "The service's state, and public incidents", {
  reply: { status: "operational|degraded|outage", incidents: [{ ...told, ...updates }] },
});
