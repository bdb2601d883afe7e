import { planChanges } from "./plans.ts";
import { area } from "./routes.ts";
import { anyOf, define, type Members, optional } from "./schema.ts";
import { ownerName } from "./terms.ts";

const fates: Members = {
  calls: "integer",
  refused: "integer",
  shortened: "integer",
  delayed: "integer",
};
const use: Members = { tokens: "integer", usd: "number" };

define({
  Obstacle: {
    limit: "string?",
    mode: "hard|soft|shadow",
    code: "string",
    calls: "integer",
    owners: "integer",
    first_at: "time",
    last_at: "time",
  },
});

area("Plans and grants")("POST /simulate", "Replay past calls against a proposed plan", {
  body: {
    plan: anyOf("string # A plan's name", planChanges),
    ...ownerName,
    ...optional({
      from: "string",
      to: "string",
      on_plan: "string",
      scope: "key|user|team|customer",
      max_tokens: "integer",
      top: "integer",
      trace: "string # CSV or JSON Lines, in place of the ledger",
      model: "string",
      time_unit: "s|ms|us",
      date_order: "day_first|month_first",
    }),
  },
  reply: {
    ...fates,
    first_at: "time?",
    last_at: "time?",
    offered: use,
    served: use,
    limits: "Obstacle[]",
    owners: [{ scope: "Scope", id: "string?", alias: "string?", ...fates, limits: "Obstacle[]" }],
    owners_total: "integer",
    owners_refused: "integer",
    step_seconds: "integer",
    timeline: [{ start: "time", ...fates }],
    worst_debts: [{ limit: "string", debt: "number" }],
    plan: "string",
    skipped: "integer # Calls with no owner that would have the plan",
    not_simulated: "string[]",
  },
});
