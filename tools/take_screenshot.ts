// Usage: take_screenshot.ts FILE
// Gives a gateway a month of sample use on a stopped clock, and saves a picture of /usage.
import { launchBrowser, signIn } from "../tests/e2e/support/browser.ts";
import {
  configFor,
  DAY,
  deployment,
  FakeClock,
  MINUTE,
  MockProvider,
  ok,
  until,
  Weir,
} from "../tests/e2e/support/index.ts";

const MODELS = ["gpt-4.1", "gpt-4o-mini", "o4-mini"];
const PLAN = {
  limits: [
    { unit: "tokens", per: "day", limit: 2_000_000 },
    { unit: "requests", per: "week", limit: 1000 },
    { unit: "usd", per: "month", limit: 100 },
  ],
};

/** The same uneven numbers from 0 to 1 on every run. */
const scatter = (index: number) => (Math.sin(index * index) + 1) / 2;

function callsOn(daysAgo: number, key: string, clock: FakeClock): object[] {
  const isWeekend = [0, 6].includes(new Date(clock.now - daysAgo * DAY).getUTCDay());
  const usual = (isWeekend ? 15 : 60) + 30 * scatter(daysAgo) - daysAgo / 2;
  return Array.from({ length: daysAgo === 0 ? 100 : usual }, (_, call) => ({
    request_id: `${daysAgo}-${call}`,
    key,
    model: MODELS[Math.floor(3 * scatter(call + 7 * daysAgo) ** 2)],
    input_tokens: Math.round(2000 + 28_000 * scatter(call)),
    output_tokens: Math.round(200 + 1400 * scatter(call + 1)),
    time: clock.iso(-daysAgo * DAY - call * 6 * MINUTE),
  }));
}

const provider = await MockProvider.start();
const clock = new FakeClock("2027-01-21T15:20:00Z");
const model_list = MODELS.map((name) => deployment(provider, name, { model: `openai/${name}` }));
const weir = new Weir({ clock, config: configFor(provider, { model_list, plans: { pro: PLAN } }) });
const browser = await launchBrowser();
try {
  await weir.start();
  const key = await weir.makeKey({ key_alias: "coding-agent", plan: "pro" });
  for (let daysAgo = 30; daysAgo >= 0; daysAgo--) {
    ok(await weir.post("/meter/settle", callsOn(daysAgo, key, clock)));
  }
  for (let call = 0; call < 4; call++) {
    weir.beginChat(key, { model: MODELS[0], max_tokens: 30_000, mock: { hold: true } });
  }
  await until(async () => (await weir.limit(key, { unit: "requests" })).held === 4);

  const page = await browser.newPage({
    viewport: { width: 1140, height: 781 },
    deviceScaleFactor: 1.5,
    locale: "en-US",
    timezoneId: "UTC",
    reducedMotion: "reduce",
  });
  await page.clock.setSystemTime(clock.iso());
  await signIn(page, `${weir.url}/usage`, key);
  await page.getByText("At this pace").first().waitFor();
  await page.locator("canvas").waitFor();
  await page.screenshot({ path: process.argv[2] });
} finally {
  await Promise.all([browser.close(), weir.dispose(), provider.stop()]);
}
