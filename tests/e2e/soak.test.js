import assert from "node:assert/strict";
import { test } from "node:test";
import { audit } from "../soak/audit.ts";
import { growthIn } from "../soak/levels.ts";
import { soak } from "../soak/soak.ts";
import { SECOND } from "./support/index.ts";

test("a short soak finds nothing, and its audit would see a wrong ledger", async () => {
  const findings = await soak(8 * SECOND);

  assert.deepEqual(findings.problems, []);
  const { calls, rows } = findings;
  const served = calls.filter((call) => call.ending === "complete");
  assert.equal(new Set(served.map((call) => call.plan.protocol)).size, 5);

  const row = rows.find((row) => row.request_id === served[0].requestId);
  const inItsPlace = (...wrong) => {
    const others = rows.filter((other) => other !== row);
    return audit({ ...findings, rows: [...others, ...wrong] }).join();
  };
  const dearer = { ...row, spend: row.spend + 1e-6 };
  assert.match(inItsPlace(), /served free/);
  assert.match(inItsPlace(row, row), /2 entries/);
  assert.match(inItsPlace(dearer), /wrong cost/);
  assert.match(inItsPlace({ ...dearer, prompt_tokens: row.prompt_tokens + 1 }), /differs/);
  assert.match(inItsPlace({ ...row, api_key: "another" }), /another key/);
  assert.match(inItsPlace(row, { ...row, session_id: "unknown" }), /No call made/);
});

test("the soak tells a leak from a warm-up", () => {
  const growthOf = (level) => {
    const samples = Array.from({ length: 90 }, (_, at) => ({ megabytes: level(at) }));
    return growthIn(samples, "megabytes").join();
  };
  const leak = (at) => at / 5;
  const warmUp = (at) => Math.min(at, 30);

  assert.match(growthOf(leak), /megabytes grew from 9 to 15/);
  assert.equal(growthOf(warmUp), "");
});
