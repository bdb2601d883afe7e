import { area } from "./routes.ts";
import { define, type Members, mapOf, open, optional } from "./schema.ts";

const route = area("Reconciliation");

define({
  Progress: { stage: "string", done: "integer", total: "integer" },
  Difference: { count: "integer", tokens: "integer", usd: "number" },
  Charge: { input_tokens: "integer", output_tokens: "integer", usd: "number?" },
  Finding: {
    kind: "missing|unlogged|duplicate|miscounted|mispriced|rollup|counter",
    message: "string",
    line: "integer?",
    request_id: "string?",
    entry_id: "string?",
    api_key: "string?",
    model: "string?",
    time: "time?",
    charged: "Charge?",
    expected: "Charge?",
    bookable: "boolean # Whether apply can put it right",
  },
  Report: {
    id: "string",
    source: "ledger|request_log|openai_export|anthropic_export|reprice",
    trigger: "request|schedule",
    state: "running|done|failed",
    progress: "Progress",
    error: "string?",
    started_at: "time",
    finished_at: "time?",
    from: "time?",
    to: "time?",
    apply: "boolean",
    undercharges: "boolean",
    checked: {
      rows: "integer",
      entries: "integer",
      tokens: "integer",
      usd: "number",
      rollups: "integer",
      counters: "integer",
    },
    clean: "boolean?",
    counts: mapOf("integer"),
    overcharged: "Difference",
    undercharged: "Difference",
    booked: "Difference # Negative: returned",
    alerted: "boolean",
    notes: "string[]",
    "findings?": "Finding[]",
    "findings_omitted?": "integer",
  },
});

const booking: Members = {
  apply: "boolean # Book what was overcharged",
  undercharges: "boolean # With apply, also what was undercharged",
  limit: "integer # Findings of each kind to list",
  background: "boolean",
};
const subject: Members = { model: "string", from: "string", to: "string" };
const comparison: Members = {
  ...subject,
  ...booking,
  complete: "boolean # The file lists every call in the range",
  date_order: "day_first|month_first",
};
const report = { reply: "Report", also: { 202: "With background: it has begun" } };

route("POST /reconcile", "Check the ledger against itself, or against the file sent", {
  query: comparison,
  body: optional(comparison),
  uploads: ["application/octet-stream"],
  ...report,
});
route("POST /reconcile/reprice", "Charge a model's calls again at the right price", {
  body: open(
    {
      ...subject,
      ...optional({
        ...booking,
        input_cost_per_token: "number",
        output_cost_per_token: "number",
        charged_price: "string # Only calls that stand at this price",
        service_tier: "string",
      }),
    },
    "number # Any other price field of the config",
  ),
  ...report,
});
route("GET /reconcile", "The newest reports, without their findings", {
  query: { limit: "integer" },
  reply: { data: "Report[]" },
});
route("GET /reconcile/{id}", "One report", { reply: "Report" });
