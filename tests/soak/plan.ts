// What one call of the soak sets out to do. It travels in the body, for the provider to follow.
import { PROTOCOLS, type Protocol } from "../e2e/support/protocols.ts";

export type Fault = "status" | "throttle" | "cut" | "silence" | "first-try";

export interface Plan {
  /** Sent as the session, which is how a ledger row is traced to its call. */
  id: string;
  protocol: Protocol;
  stream: boolean;
  promptWords: number;
  wordsPerEvent: number;
  fault?: Fault;
  leave?: { afterMs: number; by: "close" | "reset" };
  /** How long the caller reads nothing, once the head has come. */
  pauseMs?: number;
}

export const WRITE_TIMEOUT_MS = 1000;

const FAULTS: Fault[] = ["status", "throttle", "cut", "cut", "silence", "first-try"];

export const upTo = (most: number) => 1 + Math.floor(Math.random() * most);
export const oneOf = <T>(choices: T[]) => choices[upTo(choices.length) - 1];
const chance = (percent: number) => Math.random() * 100 < percent;

export function makePlan(number: number): Plan {
  const protocol = oneOf(PROTOCOLS);
  const plan: Plan = {
    id: `call-${number}`,
    protocol,
    stream: protocol !== "embeddings" && chance(60),
    promptWords: upTo(chance(3) ? 50_000 : 500),
    wordsPerEvent: 1,
  };
  if (chance(10)) plan.fault = oneOf(FAULTS);
  if (chance(12)) plan.leave = { afterMs: upTo(40), by: oneOf(["close", "reset"] as const) };
  if (plan.stream && chance(3)) {
    // Only megabytes fill the sockets' buffers, so that weir has to wait.
    const stalls = chance(15);
    plan.wordsPerEvent = stalls ? 400_000 : 20_000;
    plan.pauseMs = stalls ? 2 * WRITE_TIMEOUT_MS : upTo(300);
  }
  return plan;
}
