// CPU for a late turn of a long conversation that is counted exactly, beside nginx.
import type { Scenario } from "../support/bench.ts";
import { startCannedUpstream } from "../support/nginx.ts";
import { chatBodies } from "../support/texts.ts";
import { Load, SERIAL } from "../support/wrk.ts";
import { compare, countingEveryPrompt } from "./proxy.ts";

const BYTES = 400_000;
const TURNS = 50;
const CONVERSATIONS = 8;

/** Only the last message holds the serial number, so it alone is new, and is a whole turn long. */
function conversations(): string[] {
  const requests = chatBodies(BYTES / TURNS / 2).map((body) => JSON.parse(body));
  const textOf = (index: number) => requests[index].messages[1].content.replace(SERIAL, `${index}`);
  return Array.from({ length: CONVERSATIONS }, (_, conversation) => {
    const first = conversation * TURNS * 2;
    const messages = Array.from({ length: TURNS * 2 - 1 }, (_, index) => ({
      role: index % 2 === 0 ? "user" : "assistant",
      content: textOf(first + index),
    }));
    messages[messages.length - 1].content += `${SERIAL} ${textOf(first + messages.length)}`;
    return JSON.stringify({ ...requests[0], messages });
  });
}

export const conversation: Scenario = async (bench) => [
  await compare(bench, {
    name: `CPU a request, turn ${TURNS} of ${BYTES / 1000} KB, counted`,
    upstream: await startCannedUpstream(bench),
    load: new Load(bench, { bodies: conversations() }),
    requests: bench.size(1500, 200),
    atMost: 1.5,
    ...countingEveryPrompt(BYTES),
  }),
];
