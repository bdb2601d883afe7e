import { amount, quantity, sentence } from "./format.ts";

export interface Limit {
  unit: string;
  per?: string | null;
  limit: number;
  burst?: number;
  algorithm?: string;
  mode?: string;
  models?: string[];
  scope?: string;
}

function periodText({ per }: Limit): string {
  if (!per) return "at once";
  return per === "total" ? "in total" : `per ${per}`;
}

const unitOf = ({ unit }: Limit) => (unit === "concurrent" ? "calls" : unit);

/** "Tokens per day" */
export const limitTitle = (limit: Limit) =>
  `${limit.unit === "usd" ? "Spend" : sentence(unitOf(limit))} ${periodText(limit)}`;

/** "2,000,000 tokens per day" */
export const limitText = (limit: Limit) =>
  `${quantity(limit.limit, unitOf(limit))} ${periodText(limit)}`;

export const amountIn = (limit: Limit) => (value: number) => amount(value, limit.unit);

/** A quota protects an allowance; anything else is a rate. */
export function isQuota({ per }: Limit): boolean {
  if (!per || per === "second" || per === "minute") return false;
  const [, length, unit] = /^(\d+)([sm])$/.exec(per) ?? [];
  return !unit || Number(length) * (unit === "m" ? 60 : 1) >= 3600;
}
