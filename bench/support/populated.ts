// A gateway that has been in use: many keys of one user and team, and entries for them.
import { BASE_LIMITS, BUDGET, makeOwners } from "./accounts.ts";
import type { Bench } from "./bench.ts";
import { Gateway, MASTER_KEY } from "./gateway.ts";
import { BATCH, settleBatches } from "./settling.ts";
import { Load } from "./wrk.ts";

export function generateKeys(bench: Bench, weir: Gateway, fields: object, count: number) {
  const bodies = [JSON.stringify(fields)];
  const load = new Load(bench, { path: "/key/generate", bodies, expect: '"key":"(.-)"' });
  return load.send(weir, [MASTER_KEY], count);
}

export async function startPopulated(bench: Bench) {
  const weir = await new Gateway(bench).start();
  const owners = (await makeOwners(weir, [BUDGET])) as { team_id: string; user_id: string };
  const fields = { ...owners, limits: [...BASE_LIMITS, BUDGET] };
  const keys = await generateKeys(bench, weir, fields, bench.jobSize(10_000, 200));
  await settleBatches(weir, keys, Math.ceil(bench.jobSize(100_000, 2000) / BATCH));
  return { weir, keys, fields };
}
