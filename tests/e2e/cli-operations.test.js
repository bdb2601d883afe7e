import assert from "node:assert/strict";
import { test } from "node:test";
import { cliFor } from "./support/cli.ts";
import { assertHas, meterFor, NOON, ok, serial, setup } from "./support/index.ts";

/** The key "ada" has had three calls of 1,000 tokens, an hour ago. */
async function setupUse(t) {
  const { weir, clock } = await setup(t, { now: NOON });
  const key = await weir.makeKey({
    key_alias: "ada",
    limits: [{ unit: "tokens", per: "month", limit: 10_000 }],
  });
  await serial(3, async (index) => ok(await meterFor(weir, key).settle(`r-${index}`)));
  clock.advance(3_600_000);
  return { weir, key, cli: cliFor(weir), used: async () => (await weir.limit(key)).used };
}

test("an incident is declared, previewed and applied once, and leaves a receipt", async (t) => {
  const { weir, cli, used } = await setupUse(t);
  await cli.text(
    "incident declare --id inc-7 --from 2027-01-13T11:00:00Z --title",
    "Counted twice",
  );
  assert.match(await cli.text("incident list"), /inc-7 +investigating .* Counted twice/);
  await cli.text("incident update inc-7 --to 2027-01-13T12:30:00Z");

  assert.match(
    await cli.text("incident impact inc-7 --strategy refund"),
    /refund gives 3,000 tokens/,
  );
  assert.match(await cli.text("incident impact inc-7 --strategy refund --format csv"), /,3000,/);
  await cli.fails("incident apply inc-7", 2, /--strategy/);
  await cli.fails("incident apply inc-7 --strategy refund --ceiling tokens=10", 1, /ceiling/);
  assert.equal(await used(), 3000);

  const applied = await cli.text("incident apply inc-7 --strategy refund --ceiling tokens=3000");
  assert.match(applied, /owners compensated +1\ngiven +3,000 tokens/);
  assertHas(await cli.json("incident apply inc-7"), { compensated: 1, given: { tokens: 3000 } });
  assert.equal(await used(), 0);
  assert.match(await cli.text("usage ada"), /Compensation for "Counted twice": /);

  await cli.text("incident post inc-7 --status resolved", "Quotas are restored.");
  assert.match(await cli.text("incident show inc-7"), /resolved.*Quotas are restored\./s);
  assert.equal(ok(await weir.get("/status")).status, "operational");
  await cli.fails("incident show inc-8", 5, /inc-8/);

  await cli.text("incident declare --id slip --from 2027-01-13 --title x --plan por --model gtp");
  assert.match(await cli.text("incident impact slip"), /model 'gtp' is not.*plan 'por' does not/s);
});

test("each command prints a table for people, and one line of JSON for scripts", async (t) => {
  const { cli } = await setupUse(t);
  await cli.text("plan create tight --limit tokens/day=2000");
  await cli.text("grant add 5 tokens --key ada --id ticket-1");
  await cli.text("incident declare --id inc-7 --from 2027-01-13T11:00:00Z --title Slow");
  await cli.text("reconcile");

  for (const [command, shown] of Object.entries({
    "key list": "ada",
    "usage ada": "month",
    "plan list": "tight",
    "grant list": "ticket-1",
    "incident list": "inc-7",
    "reconcile list": "clean",
    "simulate --plan tight": "tokens",
    status: "sqlite",
  })) {
    const table = await cli.text(command);
    assert.match(table, /\S {2,}\S/, command);
    assert.ok(table.includes(shown), table);
    const line = await cli.text(`${command} --json`);
    assert.match(line, /^[[{].*\n$/);
    assert.ok(JSON.stringify(JSON.parse(line)).includes(shown), line);
    await cli.fails(`${command} --no-such-option`, 2, /no-such-option/);
    await cli.fails(`${command} --api-key sk-wrong`, 4, /key/);
  }
});
