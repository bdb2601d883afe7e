import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { copyFileSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { FaultyDisk, setSoftLimit } from "./support/faults.ts";
import {
  assertError,
  assertHas,
  assertServed,
  configFor,
  parallel,
  scratchDir,
  serial,
  startProvider,
  until,
  Weir,
} from "./support/index.ts";

const limits = [{ unit: "tokens", per: "total", limit: 100_000 }];
const PAGE = 4096;

/** On SQLite, wherever the other tests run. `faulty` names the files that are on `disk`. */
async function setupDisk(t, faulty = "") {
  const provider = await startProvider(t);
  const disk = new FaultyDisk();
  const env = { DATABASE_URL: "", REDIS_URL: "" };
  const weir = new Weir({ config: configFor(provider), env });
  Object.assign(env, disk.environment(join(weir.dataDir, faulty)));
  t.after(() => weir.dispose());
  return { weir, provider, disk, file: join(weir.dataDir, "weir.db") };
}

async function startAndUse(weir) {
  await weir.start();
  const key = await weir.makeKey({ limits, max_parallel_requests: 10 });
  await serial(3, async () => assertServed(await weir.chat(key)));
  return key;
}

async function assertWontStart(weir, pattern) {
  await assert.rejects(weir.start(), /weir ended \(1\)/);
  assert.match(weir.process.stderr, pattern);
}

const used = async (weir, key) => (await weir.limit(key, { unit: "tokens" })).used;

const FAULTS = {
  "a full disk": { state: "full", cause: /disk is full/ },
  "a disk that turns read-only": { state: "read-only", cause: /Read-only file system/ },
  "a disk that cannot sync": { state: "unsynced", cause: /Input\/output error/ },
  "a limit on file size": { cause: /File too large/ },
};

for (const [name, { state, cause }] of Object.entries(FAULTS)) {
  test(`${name} stops the traffic, and loses no charge`, async (t) => {
    const { weir, provider, disk } = await setupDisk(t);
    const key = await startAndUse(weir);
    const plain = weir.beginChat(key, { mock: { hold: true } });
    const stream = weir.beginChat(key, { stream: true, mock: { hold: 3 } });
    const leaver = weir.beginChat(key, { stream: true, mock: { hold: 3 } });
    await Promise.all([provider.untilHeld(3), stream.untilEvents(3), leaver.untilEvents(3)]);

    if (state) disk.set(state);
    else setSoftLimit(weir, "fsize", PAGE);
    leaver.hangUp();
    await until(() => provider.cancelled === 1);
    provider.release();

    assert.match(assertError(await plain.done, 503, "storage_unavailable"), cause);
    assert.match((await stream.done).events.at(-1).error.message, cause);
    assert.doesNotMatch(stream.text, /\[DONE\]/);
    await weir.printed(cause);
    const refusals = await parallel(4, () => serial(10, () => weir.chat(key, { stream: true })));
    for (const refusal of refusals.flat()) assertError(refusal, 503, "storage_unavailable");
    assert.equal(provider.calls, 6);
    assert.match(assertError(await weir.post("/key/generate", { key_alias: "a" }), 503), cause);
    assert.equal((await weir.get("/health/readiness")).status, 503);
    assertServed(await weir.get("/health/liveliness"));

    disk.set("sound");
    setSoftLimit(weir, "fsize", "unlimited");
    await until(async () => (await weir.chat(key)).status === 200);

    assertServed(await weir.get("/health/readiness"));
    await weir.makeKey({ key_alias: "a" });
    // Four whole calls, the stream, and what the leaver saw. The plain reply never arrived.
    const owed = 4 * 20 + 20 + 12;
    assertHas(await weir.limit(key, { unit: "tokens" }), { used: owed, held: 0 });
    assertHas(await weir.limit(key, { unit: "concurrent" }), { remaining: 10 });
    await weir.restart("SIGKILL");
    assert.equal(await used(weir, key), owed);
    const rows = await weir.spendLogs(key);
    assert.equal(rows.length, 7);
    const withheld = rows.find((row) => row.request_id === plain.headers["x-request-id"]);
    assertHas(withheld, { status: "failure", spend: 0, operator_cost: 0.00003 });
  });
}

test("a kill on a full disk loses nothing that was acknowledged", async (t) => {
  const { weir, disk } = await setupDisk(t);
  const key = await startAndUse(weir);
  disk.set("full");
  assertError(await weir.chat(key), 503);

  await weir.stop("SIGKILL");
  disk.set("sound");
  await weir.start();

  assert.equal(await used(weir, key), 60);
  assertServed(await weir.chat(key));
});

test("a first start on a full disk says so, and spoils nothing for the next", async (t) => {
  const { weir, disk } = await setupDisk(t);

  disk.set("full");
  await assertWontStart(weir, /cannot use the data directory .*disk is full/);

  disk.set("sound");
  await startAndUse(weir);
});

for (const [what, faulty, message] of [
  ["data directory", "", /cannot use the data directory .*: Read-only file system/],
  ["database", "weir.db", /cannot use the data directory .*: weir.db is read-only/],
]) {
  test(`weir does not start on a read-only ${what}`, async (t) => {
    const { weir, disk } = await setupDisk(t, faulty);
    const key = await startAndUse(weir);
    await weir.stop();

    disk.set("read-only");
    await assertWontStart(weir, message);

    disk.set("sound");
    await weir.start();
    assert.equal(await used(weir, key), 60);
  });
}

const DAMAGE = /weir\.db is damaged .*restore it from a backup/;

function spoilTable(file, table) {
  const sql = `SELECT rootpage FROM sqlite_schema WHERE name = '${table}'`;
  const page = Number(execFileSync("sqlite3", [file, sql]));
  return readFileSync(file).fill(0xab, (page - 1) * PAGE, page * PAGE);
}

/** Stops weir and spoils its database. Gives the function that restores it, as the manual says. */
async function damage(weir, file, spoil) {
  const backup = join(scratchDir(), "copy.db");
  execFileSync("sqlite3", [file, `.backup ${backup}`]);
  await weir.stop();
  writeFileSync(file, spoil(file));
  return async () => {
    await weir.stop();
    for (const suffix of ["-wal", "-shm"]) rmSync(file + suffix, { force: true });
    copyFileSync(backup, file);
    await weir.start();
  };
}

for (const [what, spoil] of Object.entries({
  "an overwritten header": (file) => readFileSync(file).fill("x", 0, 100),
  "its end cut off": (file) => readFileSync(file).subarray(0, 5 * PAGE),
  "nothing left in it": () => Buffer.alloc(0),
  "a spoilt ledger": (file) => spoilTable(file, "entries"),
})) {
  test(`a database with ${what} is refused, and left as it is`, async (t) => {
    const { weir, file } = await setupDisk(t);
    const key = await startAndUse(weir);
    const restore = await damage(weir, file, spoil);
    const spoilt = readFileSync(file);

    await assertWontStart(weir, DAMAGE);
    assert.ok(readFileSync(file).equals(spoilt));

    await restore();
    assert.equal(await used(weir, key), 60);
  });
}

test("damage that shows only in use stops every call until a restore", async (t) => {
  const { weir, provider, file } = await setupDisk(t);
  const key = await startAndUse(weir);
  const restore = await damage(weir, file, () => spoilTable(file, "rollups"));
  await weir.start();

  assert.match(assertError(await weir.chat(key), 503, "storage_unavailable"), DAMAGE);
  await weir.printed(DAMAGE);
  assert.match(assertError(await weir.post("/key/generate", {}), 503), DAMAGE);
  assertError(await weir.chat(weir.masterKey), 503, "storage_unavailable");
  assert.equal((await weir.get("/health/readiness")).status, 503);
  assert.equal(provider.calls, 3);

  await restore();
  assertServed(await weir.chat(key));
  assert.equal(await used(weir, key), 80);
});

test("calls refused while the disk is full count in an incident's impact", async (t) => {
  const { weir, disk } = await setupDisk(t);
  const key = await startAndUse(weir);
  const from = new Date(Date.now() - 60_000).toISOString();
  assertServed(await weir.post("/incidents", { id: "inc", title: "Disk", from }));
  disk.set("full");
  assertError(await weir.post("/key/generate", {}), 503);

  await serial(5, async () => assertError(await weir.chat(key), 503, "storage_unavailable"));
  assertError(await weir.get("/incidents/inc/impact"), 503);
  disk.set("sound");

  await until(async () => (await weir.get("/health/readiness")).status === 200);
  assertHas((await weir.get("/incidents/inc/impact")).body.totals, { requests: 3, refused: 5 });
});
