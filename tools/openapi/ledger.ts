import { area, pageOf, paging } from "./routes.ts";
import { anyOf, define, type Members, mapOf, open, optional, orNull } from "./schema.ts";

const spend = area("Spend");

define({
  SpendRow: {
    request_id: "string",
    call_type: "string",
    api_key: "string? # The key's SHA-256, or master_key",
    spend: "number",
    prompt_tokens: "integer",
    completion_tokens: "integer",
    total_tokens: "integer",
    cached_tokens: "integer",
    cache_write_tokens: "integer",
    reasoning_tokens: "integer",
    audio_input_tokens: "integer",
    audio_output_tokens: "integer",
    startTime: "time",
    endTime: "time",
    request_duration_ms: "integer",
    model: "string",
    model_group: "string",
    model_id: "string? # The deployment",
    user: "string?",
    team_id: "string?",
    end_user: "string?",
    session_id: "string?",
    agent_id: "string?",
    plan: "string?",
    status: "success|failure",
    outcome: "success|provider_error|caller_left|refund|correction|compensation|imported",
    "reason?": "string? # Of a correction or compensation",
    amends: "string? # The request_id of the call that it refunds or corrects",
    estimated: "boolean # The provider reported no usage",
    metadata: "object",
    price: "string? # Dollars a million tokens",
    operator_cost: "number",
    provider_id: "string?",
    grants: [{ id: "string?", amount: "number" }],
  },
  SpendDay: open(
    {
      startTime: "string",
      spend: "number",
      models: mapOf("number"),
      users: orNull(mapOf("number")),
    },
    "number # What a key spent, under its hash",
  ),
});

const filters: Members = {
  api_key: "string",
  key_alias: "string",
  user_id: "string",
  team_id: "string",
  end_user: "string",
  model: "string",
  model_id: "string",
  request_id: "string",
  status_filter: "success|failure",
  compensation: "boolean # false leaves out an owner's compensation entries",
  min_spend: "number",
  max_spend: "number",
  start_date: "string",
  end_date: "string # Included",
};
const range: Members = { from: "string # A time or a date", to: "string" };

spend("GET /spend/logs", "Ledger entries, the newest first; with both dates, sums by day", {
  query: { ...filters, summarize: "boolean" },
  reply: anyOf("SpendRow[]", "SpendDay[]"),
});
spend("GET /spend/logs/v2", "Ledger entries, in pages", {
  query: {
    ...filters,
    ...paging,
    sort_by: "startTime|endTime|spend|total_tokens|request_duration_ms",
    sort_order: "asc|desc",
    count: "boolean # false is quicker, and gives has_more for the total",
  },
  reply: {
    ...pageOf("data", "SpendRow"),
    total: "integer?",
    total_pages: "integer?",
    "has_more?": "boolean",
  },
});
spend("GET /spend/top", "Who spent most", {
  query: {
    by: "key|user|team|customer",
    ...range,
    limit: "integer",
    sort_by: "spend|tokens|requests",
  },
  reply: {
    from: "time",
    to: "time",
    data: [
      {
        id: "string",
        alias: "string?",
        deleted: "boolean",
        spend: "number",
        tokens: "integer",
        requests: "integer",
      },
    ],
  },
});
spend("GET /refusals", "Refused calls, by key, minute, model and cause", {
  query: { ...range, api_key: "string", limit: "integer" },
  reply: {
    data: [
      { minute: "time", api_key: "string?", model: "string?", cause: "string", count: "integer" },
    ],
    has_more: "boolean",
  },
});

const meter = area("Metering");
const call: Members = {
  request_id: "string # A repeat changes nothing",
  key: "string # The caller's key",
};
const input: Members = {
  ...call,
  model: "string",
  input_tokens: "integer",
  ...optional({
    user: "string # A customer",
    session_id: "string",
    service_tier: "string",
    time: "string",
  }),
};

define({
  Settlement: {
    ...input,
    output_tokens: "integer",
    ...optional({
      cached_tokens: "integer",
      cache_write_tokens: "integer",
      reasoning_tokens: "integer",
    }),
  },
  MeterReceipt: {
    request_id: "string?",
    status: "held|charged|released|refunded|error",
    ...optional({
      duplicate: "boolean",
      max_output_tokens: "integer? # The cap to obey",
      expires_at: "time",
      entry_id: "string?",
      cost: "number",
      error: { code: "string", message: "string", param: "string?" },
    }),
  },
});

meter("POST /meter/reserve", "Check the limits, and hold what a call may use", {
  body: { ...input, ...optional({ max_output_tokens: "integer", ttl_seconds: "integer" }) },
  reply: "MeterReceipt",
});
meter("POST /meter/settle", "Charge one call, or up to 1,000", {
  body: anyOf("Settlement", "Settlement[]", { settles: "Settlement[]" }),
  reply: anyOf("MeterReceipt", { results: "MeterReceipt[]" }),
});
meter("POST /meter/release", "End a hold, or refund a charge", {
  body: call,
  reply: "MeterReceipt",
});
