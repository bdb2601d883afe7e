// What 12 limits over a key, its user and its team cost, beyond the 3 of a plain key.
import { BASE_LIMITS, BUDGET, makeOwners, REQUESTS, roomy, TOKENS } from "../support/accounts.ts";
import type { Scenario } from "../support/bench.ts";
import { interleave, summary } from "../support/figures.ts";
import { Gateway } from "../support/gateway.ts";
import { startCannedUpstream } from "../support/nginx.ts";
import { chatBodies } from "../support/texts.ts";
import { Load } from "../support/wrk.ts";

const LIMITS = 12;

export const limits: Scenario = async (bench) => {
  const weir = await new Gateway(bench, { upstream: await startCannedUpstream(bench) }).start();
  const owners = await makeOwners(weir, [REQUESTS, TOKENS, roomy("tokens", "day"), BUDGET]);
  const plainKey = await weir.makeKey({ limits: BASE_LIMITS });
  const limitedKey = await weir.makeKey({ ...owners, limits: [...BASE_LIMITS, BUDGET] });
  const applying = (await weir.get("/v1/usage", limitedKey)).limits.length;
  if (applying !== LIMITS) throw new Error(`${applying} limits apply, not ${LIMITS}`);

  // The machine's speed drifts by more than the target, so runs are short and compared in pairs.
  const load = new Load(bench, { bodies: chatBodies(bench.jobSize(1000)) });
  const rounds = bench.size(40, 4);
  const requests = bench.size(10_000, 2000);
  await load.send(weir, [plainKey, limitedKey], requests);
  const [plain, limited] = await interleave(
    rounds,
    () => load.cost(weir, [plainKey], requests),
    () => load.cost(weir, [limitedKey], requests),
  );
  await weir.expectEntries((2 * rounds + 1) * requests);

  const extra = limited.map((micros, round) => micros - plain[round]);
  return [
    { name: "CPU a request, 3 limits", unit: "µs", ...summary(plain) },
    { name: `Extra with ${LIMITS} limits`, unit: "µs", atMost: 2, ...summary(extra) },
  ];
};
