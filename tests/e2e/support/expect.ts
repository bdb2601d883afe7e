import assert from "node:assert/strict";
import type { Call, Json } from "./http.ts";

/** Asserts that `actual` has these members, whatever else it has. */
export function assertHas(actual: Json, expected: object): void {
  const seen = Object.fromEntries(Object.keys(expected).map((name) => [name, actual?.[name]]));
  assert.deepEqual(seen, expected);
}

/** What shows that a killed gateway's holds are gone. In Redis they last until their lease ends. */
export const NO_HOLD_AFTER_KILL = process.env.WEIR_TEST_CLUSTER ? {} : { held: 0 };

export function assertBetween(actual: number, low: number, high: number): void {
  assert.ok(actual >= low && actual <= high, `${actual} is not from ${low} to ${high}`);
}

/** Asserts a 200 that arrived in full, streamed or not. */
export function assertServed(reply: Call): void {
  assert.equal(reply.status, 200, `Got ${reply.status}: ${reply.text}`);
  assert.ok(reply.complete, `The reply was cut short: ${reply.text.slice(-200)}`);
}

/** Asserts an error in OpenAI's shape, and gives its message. */
export function assertError(reply: Call, status: number, code?: string): string {
  assert.equal(reply.status, status, `Wanted ${status}, got ${reply.status}: ${reply.text}`);
  const { error } = reply.body;
  if (code) assert.equal(error.code, code, `Wanted ${code}: ${reply.text}`);
  assert.ok(error.message);
  return error.message;
}

export function assertRateLimited(reply: Call): string {
  return assertError(reply, 429, "rate_limit_exceeded");
}

export function assertOutOfQuota(reply: Call): string {
  return assertError(reply, 429, "insufficient_quota");
}

export function assertSameTime(actual: string, expected: string): void {
  assert.equal(new Date(actual).toISOString(), new Date(expected).toISOString());
}
