// CPU for a late turn of a long conversation that is counted exactly, beside nginx.
import type { Scenario } from "../support/bench.ts";
import { briefRun, compare, countingEveryPrompt } from "../support/contest.ts";
import { shownBytes } from "../support/figures.ts";
import { chatBodies } from "../support/texts.ts";
import { startUpstreamFor } from "../support/upstreams.ts";
import { Load, SERIAL } from "../support/wrk.ts";

const TURN_BYTES = 8000;
const CONVERSATIONS = 8;

/** Only the last message holds the serial number, so it alone is new, and is a whole turn long. */
function conversations(turns: number): string[] {
  const requests = chatBodies(TURN_BYTES / 2).map((body) => JSON.parse(body));
  const textOf = (index: number) =>
    requests[index % requests.length].messages[1].content.replace(SERIAL, `${index}`);
  return Array.from({ length: CONVERSATIONS }, (_, conversation) => {
    const first = conversation * turns * 2;
    const messages = Array.from({ length: turns * 2 - 1 }, (_, index) => ({
      role: index % 2 === 0 ? "user" : "assistant",
      content: textOf(first + index),
    }));
    messages[messages.length - 1].content += `${SERIAL} ${textOf(first + messages.length)}`;
    return JSON.stringify({ ...requests[0], messages });
  });
}

export const conversation: Scenario = async (bench) => {
  const turns = bench.jobSize(50);
  const bytes = turns * TURN_BYTES;
  const figure = await compare(bench, {
    name: `CPU a request, turn ${turns} of ${shownBytes(bytes)}, counted`,
    upstream: await startUpstreamFor(bench, bytes),
    load: new Load(bench, { bodies: conversations(turns) }),
    requests: 3 * briefRun(bench, bytes),
    atMost: 1.5,
    ...countingEveryPrompt(bytes),
  });
  return [figure];
};
