// Limits that are checked and charged on every call, yet far too high to refuse one.
import type { Gateway } from "./gateway.ts";

const HIGH = 1e14;
const HIGH_DOLLARS = 1e6;

export function roomy(unit: string, per: string): object {
  return { unit, per, limit: unit === "usd" ? HIGH_DOLLARS : HIGH };
}

export const REQUESTS = roomy("requests", "minute");
export const TOKENS = roomy("tokens", "minute");
export const CONCURRENT = { unit: "concurrent", limit: 100_000 };
export const BASE_LIMITS = [REQUESTS, TOKENS, CONCURRENT];
export const BUDGET = roomy("usd", "month");

/** A team and a user in it, each with these limits. Gives the fields that put a key under them. */
export async function makeOwners(gateway: Gateway, limits: object[]): Promise<object> {
  const { team_id } = await gateway.post("/team/new", { limits });
  const user = { limits, teams: [team_id], auto_create_key: false };
  const { user_id } = await gateway.post("/user/new", user);
  return { team_id, user_id };
}
