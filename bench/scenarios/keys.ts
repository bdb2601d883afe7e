// Memory for a million keys in use, and what calls cost when they are spread over all of them.
import { randomInt } from "node:crypto";
import { BASE_LIMITS, BUDGET } from "../support/accounts.ts";
import type { Bench, Scenario } from "../support/bench.ts";
import { type Figure, interleave, shown } from "../support/figures.ts";
import { Gateway } from "../support/gateway.ts";
import { startCannedUpstream } from "../support/nginx.ts";
import { generateKeys } from "../support/populated.ts";
import { chatBodies } from "../support/texts.ts";
import { Load } from "../support/wrk.ts";

const KEY_FIELDS = { limits: [...BASE_LIMITS, BUDGET] };
const KEYS_A_RUN = 100_000;

async function makeAndUseKeys(bench: Bench, weir: Gateway, chat: Load, count: number) {
  let keys: string[] = [];
  while (keys.length < count) {
    const made = await generateKeys(
      bench,
      weir,
      KEY_FIELDS,
      Math.min(KEYS_A_RUN, count - keys.length),
    );
    await chat.send(weir, made, made.length);
    keys = keys.concat(made);
  }
  return keys;
}

// Many keys mean many rollups, which are written late and in bursts that a median would leave out.
// So each side has a gateway of its own, and all the CPU that it uses meanwhile counts.
async function compare(bench: Bench, chat: Load, many: Gateway, keys: string[], one: Gateway) {
  const rounds = bench.size(10, 2);
  const requests = bench.size(40_000, 4000);
  const onlyKey = [await one.makeKey(KEY_FIELDS)];
  const randomKeys = () => Array.from({ length: requests }, () => keys[randomInt(keys.length)]);
  await chat.send(one, onlyKey, requests);

  const before = [many, one].map(({ program }) => program.cpuMicros);
  await interleave(
    rounds,
    () => chat.cost(many, randomKeys(), requests),
    () => chat.cost(one, onlyKey, requests),
  );
  const [spread, single] = [many, one].map(
    ({ program }, side) => (program.cpuMicros - before[side]) / (rounds * requests),
  );
  await many.expectEntries(keys.length + rounds * requests);
  await one.expectEntries((rounds + 1) * requests);
  return { value: spread / single, note: `${shown(spread)} µs against ${shown(single)} µs` };
}

export const keys: Scenario = async (bench): Promise<Figure[]> => {
  const count = bench.jobSize(1_000_000, 10_000);
  const upstream = await startCannedUpstream(bench);
  const many = await new Gateway(bench, { upstream }).start();
  const chat = new Load(bench, { bodies: chatBodies(1000) });
  const secrets = await makeAndUseKeys(bench, many, chat, count);
  const one = await new Gateway(bench, { upstream }).start();
  const ratio = await compare(bench, chat, many, secrets, one);
  return [
    {
      name: `Resident memory, ${shown(count)} keys in use`,
      value: many.program.megabytes("VmHWM"),
      unit: "MB",
      atMost: 1000,
      note: `the peak; ${shown(many.program.megabytes("VmRSS"))} MB at the end`,
    },
    { name: "CPU a request, spread over them", unit: "× one key", atMost: 1.3, ...ratio },
  ];
};
