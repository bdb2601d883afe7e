import { setTimeout as sleep } from "node:timers/promises";
import { APIConnectionError, APIError } from "openai";

const ATTEMPTS = 6;
const FIRST_WAIT_MS = 500;
const LONGEST_WAIT_MS = 60_000;

function mayPass(error: unknown): error is APIError {
  if (error instanceof APIConnectionError) return true;
  if (!(error instanceof APIError) || error.headers?.get("x-should-retry") === "false")
    return false;
  return error.status === 408 || error.status === 429 || error.status >= 500;
}

export async function withRetries<T>(
  call: () => Promise<T>,
  pause: (milliseconds: number) => Promise<unknown> = sleep,
): Promise<T> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await call();
    } catch (error) {
      if (attempt === ATTEMPTS || !mayPass(error)) throw error;
      const told =
        Number(error.headers?.get("retry-after-ms")) ||
        Number(error.headers?.get("retry-after")) * 1000 ||
        0;
      if (told > LONGEST_WAIT_MS) throw error;
      await pause(told + Math.random() * FIRST_WAIT_MS * 2 ** (attempt - 1));
    }
  }
}
