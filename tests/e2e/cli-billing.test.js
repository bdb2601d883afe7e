import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { cliFor } from "./support/cli.ts";
import { scratchDir } from "./support/files.ts";
import { assertHas, HOUR, MODEL, meterFor, NOON, serial, setup } from "./support/index.ts";
import { Contract } from "./support/openapi.ts";
import { csvOf } from "./support/reconcile.ts";

/** One call of 1,400 tokens that the log has at 1,000, and a storm of three more. */
async function setupCalls(t) {
  const { weir, clock } = await setup(t, { now: NOON });
  const key = await weir.makeKey({ key_alias: "ada" });
  const meter = meterFor(weir, key);
  await meter.settle("over", { input_tokens: 1300 });
  await serial(3, (index) => meter.settle(`copy-${index}`, { session_id: "storm" }));
  const ids = ["over", "copy-0", "copy-1", "copy-2"];
  const log = csvOf(ids.map((id) => ({ request_id: id, input_tokens: 900, output_tokens: 100 })));
  return { weir, clock, key, log, cli: cliFor(weir) };
}

function fileOf(text) {
  const path = join(scratchDir(), "log.csv");
  writeFileSync(path, text);
  return path;
}

test("weir explain shows causes, advice and sessions, to an operator or the key", async (t) => {
  const { weir, key, cli } = await setupCalls(t);

  const text = await cli.text("explain ada --period day");

  assert.match(text, /^Retry storms .* 45\.5% +2,000 +\$0\.0022$/m);
  assert.match(text, /^Total +4,400 /m);
  assert.match(text, /^ +Session storm of ada: 2,000 tokens$/m);
  assert.equal(await cliFor(weir, { WEIR_KEY: key }).text("explain --period day"), text);
  assertHas(await cli.json("explain"), { scope: "gateway" });
  await cli.fails("explain --plan gold", 5, /no such plan/);
});

test("weir reconcile fails on a finding, and books it once with --apply", async (t) => {
  const { log, cli } = await setupCalls(t);
  const file = fileOf(log);
  assert.match(await cli.text("reconcile"), /^result +clean$/m);

  const found = await cli.run("reconcile", file);
  assert.equal(found.exit, 1);
  assert.match(found.stdout, /^miscounted +2 +over /m);
  await cli.fails(`reconcile --apply ${fileOf(`${log}s,many,1\n`)}`, 1, /Line 6: /);

  assert.match(await cli.text("reconcile --apply", file), /^booked +1 entry, -400 tokens/m);
  const again = await cli.json("reconcile --apply", file);
  assertHas(again, { clean: true, booked: { count: 0, tokens: 0, usd: 0 } });
  assert.deepEqual(await cli.json("reconcile show", again.id), again);
  assert.equal((await cli.json("reconcile list")).data.length, 4);
});

test("weir reconcile reprice previews, and then books the difference", async (t) => {
  const { clock, cli } = await setupCalls(t);
  const range = `--from ${NOON} --to ${clock.iso(HOUR)}`;
  const reprice = `reconcile reprice ${MODEL} ${range} --input-cost-per-token 0.0000005`;

  assert.match((await cli.run(reprice)).stdout, /^overcharged +4 entries, 0 tokens, \$0\.002$/m);
  assertHas((await cli.json(`${reprice} --apply`)).booked, { count: 4, usd: -0.002 });
  assertHas(await cli.json(reprice), { clean: true });
});

test("/openapi.json describes explain and reconciliation", async (t) => {
  const { weir, clock, key, log } = await setupCalls(t);
  const contract = await Contract.of(weir);
  const repricing = { model: MODEL, from: NOON, to: clock.iso(HOUR), input_cost_per_token: 0 };

  await contract.call("POST /reconcile", { limit: 5 });
  const { id } = await contract.call("POST /reconcile?date_order=day_first", Buffer.from(log));
  await contract.call("POST /reconcile/reprice", { ...repricing, charged_price: "1" });
  await contract.call(`GET /reconcile/${id}`);
  await contract.call("GET /reconcile?limit=3");
  await contract.call("GET /v1/usage/explain?period=day", undefined, key);
  await contract.call("GET /v1/usage/explain");
  await contract.call("POST /reconcile?background=true", Buffer.from(log));

  assert.equal(contract.proven.size, 5);
});
