import type { TestContext } from "node:test";
import { type FakeClock, HOUR } from "./clock.ts";
import { type Json, ok } from "./http.ts";
import { NOON, setup } from "./index.ts";
import { meterFor } from "./meter.ts";

export const DAILY = { unit: "tokens", per: "day", limit: 10_000 };
export const MONTHLY = { unit: "tokens", per: "month", limit: 100_000 };
const plans = { pro: { limits: [DAILY, MONTHLY] }, free: { limits: [DAILY] } };

/** A gateway at NOON with the plans pro and free. Times are in milliseconds from now. */
export async function setupIncidents(t: TestContext) {
  const { weir, clock: fake } = await setup(t, { now: NOON, config: { plans } });
  const clock = fake as FakeClock;
  let calls = 0;

  /** Reports a call of this many input tokens, and gives its id. */
  const use = async (key: string, tokens: number, at = -HOUR, fields: object = {}) => {
    const id = `call-${++calls}`;
    const usage = { input_tokens: tokens, output_tokens: 0, time: clock.iso(at) };
    ok(await meterFor(weir, key).settle(id, { ...usage, ...fields }));
    return id;
  };
  /** Unless told otherwise, the last two hours. */
  const declare = async (id: string, compensation?: object, fields: object = {}): Promise<Json> => {
    const range = { from: clock.iso(-2 * HOUR), to: clock.iso(1) };
    return ok(
      await weir.post("/incidents", { id, title: "Trouble", ...range, compensation, ...fields }),
    );
  };
  const apply = async (id: string): Promise<Json> =>
    ok(await weir.post(`/incidents/${id}/apply`, {}));
  const compensate = async (id: string, compensation: object, fields: object = {}) => {
    await declare(id, compensation, fields);
    return apply(id);
  };
  const impact = async (id: string, query = ""): Promise<Json> =>
    ok(await weir.get(`/incidents/${id}/impact?${query}`));
  const receipts = async (key: string): Promise<Json[]> => (await weir.usage(key)).receipts;
  /** A user with these fields, and the secret of its key. */
  const makeUser = async (user_id: string, fields: object = { plan: "pro" }): Promise<string> =>
    ok(await weir.post("/user/new", { user_id, ...fields })).key;
  return { weir, clock, use, declare, apply, compensate, impact, receipts, makeUser };
}
