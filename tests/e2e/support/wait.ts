import { setTimeout as sleep } from "node:timers/promises";

/** Long enough that only a hang reaches it, even in a sanitizer build on a busy machine. */
export const PATIENCE_MS = 20_000;

/** Polls until `check` gives something truthy, and returns that. */
export async function until<T>(check: () => T | Promise<T>, what = String(check)): Promise<T> {
  const deadline = performance.now() + PATIENCE_MS;
  while (performance.now() < deadline) {
    const value = await check();
    if (value) return value;
    await sleep(5);
  }
  throw new Error(`Gave up waiting until ${what}`);
}

/** Starts `count` jobs at once. */
export function parallel<T>(count: number, job: (index: number) => Promise<T>): Promise<T[]> {
  return Promise.all(Array.from({ length: count }, (_, index) => job(index)));
}

/** Runs `count` jobs, each after the last has ended. */
export async function serial<T>(count: number, job: (index: number) => Promise<T>): Promise<T[]> {
  const results: T[] = [];
  for (let index = 0; index < count; index++) results.push(await job(index));
  return results;
}
