import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, test } from "node:test";
import { assertAccessible, launchBrowser, openTab, signIn } from "./support/browser.ts";
import {
  assertHas,
  assertOutOfQuota,
  assertServed,
  costing,
  MINUTE,
  meterFor,
  NOON,
  ok,
  serial,
  setup,
} from "./support/index.ts";

const browser = await launchBrowser();
after(() => browser.close());

const plans = { pro: { limits: [{ unit: "tokens", per: "day", limit: 10_000 }] } };
const PHONE_AT_NIGHT = { viewport: { width: 360, height: 740 }, colorScheme: "dark" };
const HTML = '<img src=x onerror="document.title=1">';

/** Weir at noon, and tabs whose clocks agree with its own. */
async function setupPages(t, options = {}) {
  const parts = await setup(t, { now: NOON, config: { plans }, ...options });
  const open = async (path, key, tabOptions) => {
    const page = await openTab(t, browser, tabOptions);
    await page.clock.setSystemTime(parts.clock.iso());
    await signIn(page, parts.weir.url + path, key);
    return page;
  };
  return { ...parts, open };
}

const button = (within, name) => within.getByRole("button", { name, exact: true });
const sees = (within, text) => within.getByText(text).first().waitFor();
const untilBarShows = (page, used) =>
  page.locator(`[aria-label="Tokens per day, key"][aria-valuenow="${used}"]`).waitFor();

/** Opens a dialog, fills its fields by their labels and submits it. */
async function submit(page, opener, fields, action) {
  await button(page, opener).click();
  const dialog = page.getByRole("dialog");
  for (const [label, value] of Object.entries(fields)) {
    const field = dialog.getByLabel(label, { exact: true });
    const isSelect = await field.evaluate((element) => element.tagName === "SELECT");
    await (isSelect ? field.selectOption(value) : field.fill(value));
  }
  await button(dialog, action).click();
}

test("a key is made, used up, compensated, and its holder sees each step", async (t) => {
  const { weir, provider, clock, open } = await setupPages(t);
  const operator = await open("/ui#/keys", weir.masterKey);
  await sees(operator, "No keys yet");
  await submit(operator, "New key", { Alias: "agent", Plan: "pro" }, "Create");
  const key = await operator.locator(".secret").textContent();
  await button(operator, "Done").click();

  const holder = await open("/usage", key);
  await sees(holder, "No requests yet");
  await sees(holder, "Resets Jan 14, 9:00 AM GMT+9");
  const stream = weir.beginChat(key, { stream: true, max_tokens: 990, mock: { hold: 2 } });
  await holder.getByText(/^Held1,\d{3}$/).waitFor();
  assertServed(await weir.chat(key, costing(20)));
  await untilBarShows(holder, 20);
  provider.release();
  await stream.done;
  await untilBarShows(holder, 40);
  await sees(holder.getByRole("region", { name: "Recent requests" }), "$0.00003");

  assertServed(await weir.chat(key, costing(8460)));
  await untilBarShows(holder, 8500);
  await sees(holder, "Running low");
  await sees(holder, "At this pace it runs out Jan 13, 9:11 PM");
  assertServed(await weir.chat(key, costing(1500)));
  assertOutOfQuota(await weir.chat(key));
  await sees(holder, "Limit reached");

  clock.advance(5 * MINUTE);
  await operator.getByRole("link", { name: "Incidents" }).click();
  const incident = { Title: "Tokens were counted twice", Notice: "We are on it." };
  await submit(operator, "Declare an incident", incident, "Declare");
  await sees(operator, "End the incident to apply it.");
  await holder.reload();
  await sees(holder, "Investigating: Tokens were counted twice");
  await assertAccessible(holder);

  await submit(operator, "Edit", { To: "2027-01-13T21:04" }, "Save");
  await operator.getByLabel("Strategy").selectOption("extension");
  await sees(operator, "Nothing: no subscription that ends");
  await operator.getByLabel("Strategy").selectOption("refund");
  await sees(operator, "This gives 10,000 tokens to 1 owner.");
  await assertAccessible(operator);
  const [download] = await Promise.all([
    operator.waitForEvent("download"),
    button(operator, "CSV").click(),
  ]);
  assert.match(readFileSync(await download.path(), "utf8"), /10000/);
  assert.equal((await weir.limit(key)).used, 10_000);

  await submit(operator, "Apply", {}, "Compensate");
  await sees(operator, "Applied: 1 owner received 10,000 tokens.");
  await untilBarShows(holder, 0);
  await sees(holder.getByRole("region", { name: "Compensation" }), "10,000 tokens returned");
  await holder.reload();
  await sees(holder, /^10K tokens .* Of that, 10K tokens .* came back/);
  await holder.getByText("Everything else").click();
  await sees(holder, "Ordinary");
  await assertAccessible(holder);
  assert.equal(
    await holder.getByRole("region", { name: "Table of requests" }).locator("tbody tr").count(),
    4,
  );
  assertServed(await weir.chat(key, costing(100)));
});

test("the page says when its feed is down, recovers, and leaves with its key", async (t) => {
  const { weir, open } = await setupPages(t);
  const key = await weir.makeKey({ plan: "pro" });
  const page = await open("/usage", "sk-wrong");
  await sees(page.getByRole("alert"), "The API key is not valid");
  await assertAccessible(page);
  await signIn(page, `${weir.url}/usage`, key);
  await sees(page, /^Live$/);

  await weir.stop();
  await sees(page, "Live updates are down.");
  await weir.start(weir.port);
  assertServed(await weir.chat(key, costing(300)));
  await untilBarShows(page, 300);
  assert.equal(await page.getByText("Live updates are down.").count(), 0);

  ok(await weir.post("/key/block", { key }));
  await sees(page, "Signed out. This key is blocked");
});

test("an operator edits plans and accounts, and what the form hides is kept", async (t) => {
  const { weir, open } = await setupPages(t);
  const sliding = { unit: "tokens", per: "5h", limit: 500, algorithm: "sliding_window" };
  const key = await weir.makeKey({ key_alias: "old", rpm_limit: 5, limits: [sliding] });
  const page = await open("/ui#/plans", weir.masterKey);

  await button(page, "New plan").click();
  await page.getByLabel("Name").fill("team/small");
  await page.getByLabel("Time zone").fill("Mars/Olympus");
  await button(page, "Add a limit").click();
  await page.getByLabel("Limit", { exact: true }).fill("25");
  await page.getByLabel("Unit").selectOption("usd");
  await button(page, "Create").click();
  await sees(page.getByRole("alert"), "timezone");
  await assertAccessible(page);
  await page.getByLabel("Time zone").fill("Europe/Paris");
  await button(page, "Create").click();
  await sees(page, "$25.00 per day");
  await submit(page, "Edit", { Limit: "30" }, "Save");
  await sees(page, "$30.00 per day");

  await page.getByRole("link", { name: "Teams" }).click();
  await submit(page, "New team", { "Team ID": "t1", Name: "Search", Plan: "team/small" }, "Create");
  await sees(page, "$30.00 per day");
  await page.getByRole("link", { name: "Users" }).click();
  await submit(page, "New user", { "User ID": "ada", Email: "ada@example.com" }, "Create");
  await submit(page, "Block", {}, "Block");
  await sees(page, /^Blocked$/);

  await page.getByRole("link", { name: "Keys" }).click();
  await sees(page, "500 tokens per 5h");
  const edits = { Alias: "new", "Team ID": "t1", Limit: "900", "Requests per minute": "7" };
  await submit(page, "Edit", edits, "Save");
  await page.getByRole("link", { name: "new" }).waitFor();
  const { info } = ok(await weir.get("/key/info", key));
  assertHas(info, { key_alias: "new", team_id: "t1", rpm_limit: 7 });
  assertHas(info.limits[0], { ...sliding, limit: 900 });
});

test("a key is found and blocked by keyboard alone", async (t) => {
  const { weir, open } = await setupPages(t);
  const keys = await serial(30, (index) => weir.makeKey({ key_alias: `key-${index}` }));
  const page = await open("/ui", weir.masterKey);
  const focusedName = () =>
    page.evaluate(() => document.activeElement.ariaLabel ?? document.activeElement.textContent);
  async function tabTo(name) {
    for (let presses = 0; (await focusedName()) !== name; presses++) {
      assert.ok(presses < 100, `Tab never reaches ${name}`);
      await page.keyboard.press("Tab");
    }
  }
  const press = (name) => tabTo(name).then(() => page.keyboard.press("Enter"));

  await sees(page, "Deployments");
  await press("Keys");
  await sees(page, "key-29");
  await press("Next");
  await sees(page, "key-0");
  await tabTo("Search keys");
  await page.keyboard.insertText(keys[17]);
  await sees(page, "key-17");
  await press("Block");
  await page.getByRole("dialog").waitFor();
  await page.keyboard.press("Escape");
  await page.getByRole("dialog").waitFor({ state: "detached" });
  assert.equal(await focusedName(), "Block");
  await page.keyboard.press("Enter");
  await page.getByRole("dialog").waitFor();
  await press("Block");
  await sees(page, /^Blocked$/);
  assert.equal((await weir.chat(keys[17])).status, 401);
});

test("the log is filtered, and an uploaded file's overcharge is booked", async (t) => {
  const { weir, clock, open } = await setupPages(t);
  const [key, other] = await serial(2, () => weir.makeKey({ plan: "pro" }));
  ok(await meterFor(weir, key).settle("r-1", { input_tokens: 1300 }));
  ok(await meterFor(weir, other).settle("r-2", { input_tokens: 777 }));
  clock.advance(MINUTE);
  const page = await open("/ui#/requests", weir.masterKey);
  await sees(page, /^777$/);
  await page.getByLabel("Key", { exact: true }).fill(key);
  await button(page, "Filter").click();
  await page.getByText(/^777$/).waitFor({ state: "detached" });
  await page.getByRole("button", { name: /^Jan 13/ }).click();
  await sees(page.getByRole("dialog"), "r-1");
  await button(page, "Close").click();

  await page.getByRole("link", { name: "Reconciliation" }).click();
  await button(page, "Upload a file").click();
  async function upload(rows) {
    const buffer = Buffer.from(`request_id,input_tokens,output_tokens\n${rows}`);
    await page
      .getByLabel("File", { exact: true })
      .setInputFiles({ name: "log.csv", mimeType: "text/csv", buffer });
    await button(page, "Compare").click();
  }
  await upload("r-1,900,100\nr-2,many,100\n");
  await sees(page.getByRole("alert"), /line 3/i);
  await upload("r-1,900,100\nr-2,777,100\n");
  await sees(page, "Miscounted.");
  await assertAccessible(page);
  assert.equal((await weir.limit(key)).used, 1400);
  await submit(page, "Book corrections", {}, "Book");
  await sees(page, "1 booked");
  assert.equal((await weir.limit(key)).used, 1000);
});

test("every view is accessible at both widths, and shows HTML as text", async (t) => {
  const { weir, open } = await setupPages(t);
  ok(await weir.post("/team/new", { team_id: HTML, team_alias: HTML }));
  ok(await weir.post("/plans", { name: HTML, rpm_limit: 10, ...plans.pro }));
  const key = await weir.makeKey({ key_alias: HTML, user_id: HTML, team_id: HTML, plan: HTML });
  ok(await weir.post("/incidents", { title: HTML, notice: HTML, from: "2027-01-13T11:00:00Z" }));
  assertServed(await weir.chat(key, costing(9000), { "x-session-id": HTML }));
  const plain = ["Overview", "Reconciliation"];
  const named = [
    "Keys",
    "Users",
    "Teams",
    "Plans",
    "Requests",
    "Alerts",
    "Top spenders",
    "Incidents",
  ];

  for (const look of [{}, PHONE_AT_NIGHT]) {
    const holder = await open("/usage", key, look);
    await sees(holder, HTML);
    await assertAccessible(holder);
    const page = await open("/ui", weir.masterKey, look);
    const main = page.getByRole("main");
    async function visit(link, title) {
      await link.click();
      await page.getByRole("heading", { name: title, level: 1 }).waitFor();
      if (!plain.includes(title)) await main.filter({ hasText: HTML }).waitFor();
      await assertAccessible(page);
      assert.equal(await page.locator("img").count(), 0);
    }
    for (const name of [...plain, ...named]) {
      await visit(page.getByRole("navigation").getByRole("link", { name }), name);
    }
    // The incident, and from its impact a key's own view.
    await visit(main.getByRole("link", { name: HTML }), HTML);
    await main.locator('a[href^="#/keys"]').click();
    await sees(main, "Where did the quota go?");
    await assertAccessible(page);
    for (const tab of [holder, page]) {
      assert.equal(await tab.locator("img").count(), 0);
      await tab.close();
    }
  }
});
