// Generated workloads, through all five protocols. WEIR_SEEDS sets how many of each are run.
import assert from "node:assert/strict";
import { test } from "node:test";
import { assertMatchesLedger, explain } from "./support/explain.ts";
import { ok } from "./support/index.ts";
import { PROTOCOLS, setupProtocols, wire } from "./support/protocols.ts";
import { answerFields, inputOf, promptFields, Workload } from "./support/workload.ts";

const SEEDS = Array.from({ length: Number(process.env.WEIR_SEEDS ?? 1) }, (_, n) => 7919 * (n + 1));

async function play(t, workload) {
  const { weir, provider, clock, key, call } = await setupProtocols(t, { key: {} });
  const start = clock.now;
  const calls = [...workload.calls].sort((a, b) => a.at - b.at);
  for (const [
    index,
    { at, protocol, messages, output, session, agent, isCut },
  ] of calls.entries()) {
    clock.set(start + at);
    const answer = answerFields(protocol, inputOf(messages), output, isCut);
    provider.next({ body: wire[protocol].whole({ id: `answer_${index}`, ...answer }) });
    const headers = { "x-session-id": session ?? "", "x-claude-code-agent-id": agent ?? "" };
    ok(await call(protocol, promptFields(protocol, messages), headers));
  }
  const reply = await explain(weir, key);
  assertMatchesLedger(reply, await weir.spendLogs(key));
  return { weir, reply };
}

for (const seed of SEEDS) {
  for (const namesSessions of [true, false]) {
    const variant = `${namesSessions ? "with" : "without"} session ids, seed ${seed}`;

    test(`each planted cause is found within 10%, ${variant}`, async (t) => {
      const workload = new Workload(seed + Number(namesSessions), PROTOCOLS, namesSessions);
      workload.ordinary(workload.between(200, 300));
      const kinds = { conversation: 6, loop: 5, subCalls: 2, storm: 5, verbose: 12 };
      for (const [kind, least] of Object.entries(kinds)) {
        for (let left = workload.between(least, 2 * least); left > 0; left--) workload[kind]();
      }
      const { reply } = await play(t, workload);
      for (const [cause, planted] of Object.entries(workload.planted)) {
        const error = reply[cause].tokens / planted - 1;
        const finding = `${cause}: ${planted} planted, ${(100 * error).toFixed(1)}% off`;
        t.diagnostic(finding);
        assert.ok(Math.abs(error) < 0.1, finding);
        assert.ok(reply[cause].saving.usd > 0, `${cause} has a saving`);
        assert.equal(reply[cause].top_sessions[0].inferred, !namesSessions);
      }
      assert.equal(reply.metering_errors.tokens, 0);
    });

    test(`a clean workload has under 2% blamed and no alert, ${variant}`, async (t) => {
      const workload = new Workload(seed + Number(namesSessions), PROTOCOLS, namesSessions);
      workload.ordinary(400, namesSessions ? 0.4 : 0.9);
      for (let left = 8; left > 0; left--) workload.politeRetries();
      const { weir, reply } = await play(t, workload);
      t.diagnostic(`${(100 - reply.remainder.percent).toFixed(2)}% blamed`);
      assert.ok(reply.remainder.percent > 98, JSON.stringify(reply.causes));
      assert.deepEqual(ok(await weir.get("/alerts")).data, []);
    });
  }
}
