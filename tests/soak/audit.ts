// Holds the ledger to what the callers and the provider recorded. It shares no code with weir.
import { createHash } from "node:crypto";
import type { CallRecord } from "./caller.ts";
import type { Tokens } from "./provider.ts";

export interface Row {
  request_id: string;
  session_id: string;
  api_key: string;
  outcome: string;
  estimated: boolean;
  prompt_tokens: number;
  completion_tokens: number;
  spend: number;
}

export interface Evidence {
  calls: CallRecord[];
  reports: Map<string, Tokens>;
  rows: Row[];
  /** From each kill until weir was back. */
  outages: { from: number; to: number }[];
}

/** A caller that has hung up does not wait for its charge, so a kill may still overtake that. */
const SETTLING_MS = 2000;
/** Anthropic's vocabulary is not public, so there a hang-up's charge is an estimate. */
const ESTIMATE_MARGIN = 1.5;

export const hashOf = (key: string) => createHash("sha256").update(key).digest("hex");
export const nanodollarsOf = (row: Row) => Math.round(row.spend * 1e9);

function faultInCharge(call: CallRecord, row: Row, report: Tokens | undefined): string | undefined {
  const { prompt_tokens: input, completion_tokens: output, outcome } = row;
  if (nanodollarsOf(row) !== input * 1000 + output * 2000) return "has the wrong cost";
  if (outcome === "provider_error") return input + output > 0 ? "paid for a failure" : undefined;
  if (outcome === "success") {
    const isExact = input === report?.input && output === report.output && !row.estimated;
    return isExact ? undefined : "differs from the provider's report";
  }
  // A request that was cancelled on its way may have been sent and never read.
  const served = report ?? { input: call.plan.promptWords + 20, output: 0 };
  const margin = call.plan.protocol === "messages" ? ESTIMATE_MARGIN : 1;
  const isWithin = input <= served.input * margin && output <= served.output * margin;
  return outcome === "caller_left" && isWithin ? undefined : "paid for more than was served";
}

function faultInCall(call: CallRecord, rows: Row[], evidence: Evidence): string | undefined {
  const report = evidence.reports.get(call.plan.id);
  const metKill = evidence.outages.some(
    ({ from, to }) => call.startedAt <= to && call.endedAt + SETTLING_MS >= from,
  );
  const [row] = rows;
  if (rows.length > 1) return `has ${rows.length} entries`;
  if (call.ending === "cut" && !metKill) return "was cut off";
  if (call.ending === "complete" && row?.outcome !== "success") return "was served free";
  if (call.ending === "error") {
    const wasRefused = !report && [429, 503].includes(call.status);
    if (wasRefused) return row && "was refused, yet has an entry";
    if (!call.plan.fault) return "failed for no reason";
    if (row?.outcome !== "provider_error") return "failed, and is not entered so";
  }
  if (!row) return report && !metKill ? "reached the provider, and has no entry" : undefined;
  if (row.api_key !== hashOf(call.key)) return "was charged to another key";
  if (call.requestId && call.requestId !== row.request_id) return "has another request id";
  return faultInCharge(call, row, report);
}

/** Every disagreement, as a line of text. */
export function audit(evidence: Evidence): string[] {
  const unclaimed = new Map<string, Row[]>();
  for (const row of evidence.rows) {
    unclaimed.set(row.session_id, [...(unclaimed.get(row.session_id) ?? []), row]);
  }
  const problems: string[] = [];
  for (const call of evidence.calls) {
    const { id } = call.plan;
    const rows = unclaimed.get(id) ?? [];
    unclaimed.delete(id);
    const fault = faultInCall(call, rows, evidence);
    const report = evidence.reports.get(id);
    if (fault) problems.push(`${id} ${fault}: ${JSON.stringify({ call, report, rows })}`);
  }
  for (const rows of unclaimed.values()) problems.push(`No call made ${JSON.stringify(rows)}`);
  return problems;
}
