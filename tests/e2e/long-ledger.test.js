import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import {
  assertBetween,
  assertServed,
  costing,
  DAY,
  HOUR,
  meterFor,
  NOON,
  ok,
  serial,
  setup,
  until,
} from "./support/index.ts";

const limits = ["day", "month", "total"].map((per) => ({ unit: "tokens", per, limit: 1e9 }));

const bytesRead = ({ pid }) =>
  Number(/rchar: (\d+)/.exec(readFileSync(`/proc/${pid}/io`, "utf8"))[1]);

test("retention removes old rows, and changes no balance or history", async (t) => {
  const general_settings = { maximum_spend_logs_retention_period: "40d" };
  const { weir, clock } = await setup(t, { now: NOON, config: { general_settings } });
  const key = await weir.makeKey({ limits, max_budget: 10 });
  await serial(5, () => weir.chat(key, costing(100)));
  clock.advance(39 * DAY);
  const kept = await weir.chat(key);
  assert.equal((await weir.spendLogs(key)).length, 6);
  await weir.stop();
  clock.advance(2 * DAY);

  await weir.start();
  await until(async () => (await weir.spendLogs(key)).length === 1);
  await weir.restart("SIGKILL");

  assert.equal((await weir.spendLogs(key))[0].request_id, kept.headers["x-request-id"]);
  assert.equal((await weir.limit(key, { unit: "tokens", per: "total" })).used, 520);
  assert.equal((await weir.limit(key, { unit: "usd" })).used, 0.00058);
  const { data } = ok(await weir.get("/v1/usage/history?granularity=day&from=2027-01-01", key));
  assert.deepEqual(
    data.map(({ tokens }) => tokens),
    [500, 20],
  );
});

test("without retention, rows are kept", async (t) => {
  const { weir, clock } = await setup(t, { now: NOON });
  const key = await weir.makeKey();
  await weir.chat(key);

  clock.advance(3650 * DAY);
  await weir.restart();

  assertServed(await weir.chat(key));
  assert.equal((await weir.spendLogs(key)).length, 2);
});

// Bytes read and memory stand in for time, which a busy machine would distort.
test("start-up, a call and a usage query do not read a long ledger", async (t) => {
  if (process.env.WEIR_TEST_CLUSTER) return t.skip("it measures against SQLite's file");
  const { weir, clock } = await setup(t, { now: NOON });
  const key = await weir.makeKey({ limits });
  const { settlement } = meterFor(weir, key);
  const file = join(weir.dataDir, "weir.db");
  const unexplained = "SELECT max(sequence) - done_through FROM entries, breakdown_state";
  const coldStartAfter = async (from, to) => {
    for (let batch = from; batch < to; batch++) {
      const time = clock.iso(-(batch + 2) * HOUR);
      const settles = Array.from({ length: 1000 }, (_, index) =>
        settlement(`${batch}-${index}`, { time }),
      );
      ok(await weir.post("/meter/settle", settles));
    }
    clock.advance(HOUR);
    await until(
      () => Number(execFileSync("sqlite3", [file, unexplained])) === 0,
      "all is explained",
    );
    await weir.restart();
    assertServed(await weir.chat(key));
    assertServed(await weir.get("/v1/usage/history?granularity=hour", key));
    assertServed(await weir.get("/v1/usage/explain", key));
    await weir.usage(key);
    const cost = bytesRead(weir.process) + weir.process.residentBytes;
    return { cost, stored: statSync(file).size };
  };

  // Every start reads the latest 50,000 entries, to know the conversations that are under way.
  const short = await coldStartAfter(0, 50);
  const long = await coldStartAfter(50, 200);

  assertBetween(long.cost, 0, short.cost + (long.stored - short.stored) / 5);
  assert.equal((await weir.limit(key, { per: "total" })).used, 200_000_040);
});
