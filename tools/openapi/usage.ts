import { area } from "./routes.ts";
import { define, type Members, mapOf, optional } from "./schema.ts";
import { limit } from "./terms.ts";

const route = area("Usage");

const amount: Members = { requests: "integer", tokens: "integer", usd: "number" };
const share: Members = {
  ...amount,
  percent: "number # Of the total's tokens",
  parts: mapOf("Amount"),
};

define({
  Amount: amount,
  Standing: {
    ...limit,
    scope: "Scope",
    per: "string?",
    granted: "number",
    used: "number",
    held: "number # By calls in flight",
    remaining: "number # limit + granted − used − held, and at least 0",
    resets_at: "time?",
    state: "ok|warning|exhausted",
    ...optional({
      session: "string?",
      set_by: "Scope",
      would_refuse: "integer # Calls, for a shadow limit",
      exhausts_at: "time? # With forecast: when the present pace would spend it",
    }),
  },
  Cause: {
    cause: "agent_amplification|context_reinjection|verbose_output|retry_storms|metering_errors",
    title: "string",
    ...share,
    top_sessions: [{ session: "string", inferred: "boolean", key: "string?", ...amount }],
    control: { name: "string", advice: "string" },
    saving: { tokens: "integer", usd: "number" },
    "growth?": [
      {
        from_turn: "integer",
        to_turn: "integer?",
        requests: "integer",
        input_tokens: "integer",
        resent_tokens: "integer",
      },
    ],
  },
});

const key = "string # Another key, or its SHA-256; for an operator";
const viewer: Members = { key, customer: "string", session: "string" };
const range: Members = {
  from: "string # A time, or a local day",
  to: "string # Likewise; a day is included",
};

route("GET /v1/usage", "Every limit that applies to the key", {
  query: { ...viewer, forecast: "boolean" },
  reply: { plan: "string?", expires_at: "time?", limits: "Standing[]", "receipts?": "Receipt[]" },
});
route("GET /v1/usage/stream", "The same, whenever it changes", {
  query: viewer,
  text: { "text/event-stream": "Each event's data has plan, expires_at, limits and charged" },
});
route("GET /v1/usage/history", "Use by day or hour, and model", {
  query: { key, ...range, granularity: "hour|day", model: "string", format: "json|csv" },
  reply: {
    granularity: "hour|day",
    timezone: "string",
    data: [
      {
        start: "time",
        model: "string",
        ...amount,
        input_tokens: "integer",
        cached_tokens: "integer",
        output_tokens: "integer",
        reasoning_tokens: "integer",
      },
    ],
  },
  text: { "text/csv": "The rows of data" },
});
route("GET /v1/usage/explain", "Where the tokens went", {
  query: {
    period: "hour|day|week|month",
    ...range,
    key,
    user_id: "string",
    team_id: "string",
    plan: "string",
  },
  reply: {
    scope: "key|user|team|plan|gateway",
    name: "string?",
    from: "time",
    to: "time",
    total: "Amount",
    causes: "Cause[]",
    remainder: share,
  },
});
route("GET /usage", "The page for a key's holder", {
  aliases: ["/usage/"],
  text: { "text/html": "It asks for the key" },
});
