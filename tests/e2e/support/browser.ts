import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import type { TestContext } from "node:test";
import axe from "axe-core";
import { type Browser, type BrowserContextOptions, chromium, type Page } from "playwright-core";
import { PATIENCE_MS } from "./wait.ts";

/** Debian's Chromium, or another that is on the PATH. */
export function launchBrowser(): Promise<Browser> {
  const executablePath = (process.env.PATH ?? "")
    .split(delimiter)
    .flatMap((folder) => [join(folder, "chromium"), join(folder, "chromium-browser")])
    .find(existsSync);
  if (!executablePath) throw new Error("chromium is not on the PATH");
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}

export async function signIn(page: Page, url: string, key: string): Promise<void> {
  await page.goto(url);
  await page.getByLabel(/key$/).fill(key);
  await page.keyboard.press("Enter");
}

/**
 * A tab that ends with the test. The test fails if the page throws, breaks its security policy,
 * asks another server for anything or puts a key in a URL.
 */
export async function openTab(
  t: TestContext,
  browser: Browser,
  options: BrowserContextOptions = {},
): Promise<Page> {
  const context = await browser.newContext({
    locale: "en-US",
    timezoneId: "Asia/Tokyo",
    reducedMotion: "reduce",
    ...options,
  });
  const page = await context.newPage();
  page.setDefaultTimeout(PATIENCE_MS);
  const faults: string[] = [];
  const checkUrl = (url: string) => {
    const isLocal = /^(blob:)?http:\/\/127\.0\.0\.1:/.test(url);
    if (!isLocal || url.includes("sk-")) faults.push(`It went to ${url}`);
  };
  page.on("request", (request) => checkUrl(request.url()));
  page.on("framenavigated", (frame) => checkUrl(frame.url()));
  page.on("pageerror", (error) => faults.push(`${error.stack}`));
  page.on("console", (message) => {
    if (/Content.Security.Policy|Trusted/i.test(message.text())) faults.push(message.text());
  });
  t.after(async () => {
    await context.close();
    assert.deepEqual(faults, []);
  });
  return page;
}

/** Once the view has loaded, axe must find nothing, and the page must not scroll sideways. */
export async function assertAccessible(page: Page): Promise<void> {
  await page.locator(".loading").first().waitFor({ state: "detached" });
  if (!(await page.evaluate("'axe' in window"))) await page.evaluate(axe.source);
  const { violations } = await page.evaluate<axe.AxeResults>(
    "axe.run({ resultTypes: ['violations'], preload: false })",
  );
  const found = violations.map(
    ({ id, nodes }) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`,
  );
  assert.deepEqual(found, [], page.url());
  const overflow = await page.evaluate("document.documentElement.scrollWidth - innerWidth");
  assert.ok(Number(overflow) <= 0, `${page.url()} is ${overflow} pixels too wide`);
}
