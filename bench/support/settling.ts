import { randomUUID } from "node:crypto";
import { parallel } from "../../tests/e2e/support/wait.ts";
import { type Gateway, MODELS } from "./gateway.ts";

export const BATCH = 1000;
const SENDERS = 4;
const USAGE = { input_tokens: 900, output_tokens: 100 };
export const TOKENS_A_SETTLE = USAGE.input_tokens + USAGE.output_tokens;

/** Settles this many full batches, spread over the keys and models. Each must be a new charge. */
export async function settleBatches(gateway: Gateway, keys: string[], batches: number) {
  let left = batches;
  await parallel(SENDERS, async () => {
    while (left-- > 0) {
      // Random ids are what services send, and the dearest to remember.
      const batch = Array.from({ length: BATCH }, (_, index) => ({
        request_id: randomUUID(),
        key: keys[index % keys.length],
        model: MODELS[index % MODELS.length],
        ...USAGE,
      }));
      for (const result of (await gateway.post("/meter/settle", batch)).results) {
        if (result.status !== "charged" || result.duplicate) {
          throw new Error(`a settle was not charged: ${JSON.stringify(result)}`);
        }
      }
    }
  });
}
