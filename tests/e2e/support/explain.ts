import assert from "node:assert/strict";
import { type Json, ok } from "./http.ts";
import type { Weir } from "./weir.ts";

const nanos = (usd: number) => Math.round(usd * 1e9);

function assertSum(parts: Json[], whole: Json): void {
  const sum = (of: (part: Json) => number) => parts.reduce((all, part) => all + of(part), 0);
  assert.deepEqual(
    [sum((part) => part.tokens), sum((part) => nanos(part.usd))],
    [whole.tokens, nanos(whole.usd)],
  );
}

/** The reply, with each cause under its name too. Asserts that all of it adds up. */
export async function explain(weir: Weir, key: string, query = ""): Promise<Json> {
  const reply = ok(await weir.get(`/v1/usage/explain?${query}`, key));
  const shares = [...reply.causes, reply.remainder];
  assertSum(shares, reply.total);
  for (const share of shares) assertSum(Object.values(share.parts), share);
  return { ...reply, ...Object.fromEntries(reply.causes.map((each: Json) => [each.cause, each])) };
}

export function assertMatchesLedger(reply: Json, rows: Json[]): void {
  assertSum(
    rows.map((row) => ({ tokens: row.total_tokens, usd: row.spend })),
    reply.total,
  );
}
