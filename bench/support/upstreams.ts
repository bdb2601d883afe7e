// Which stand-in provider suits a load.
import { fileURLToPath } from "node:url";
import type { Certificate } from "../../tests/e2e/support/files.ts";
import type { Bench } from "./bench.ts";
import { LOAD_CORE } from "./cores.ts";
import { CANNED_BODY_BYTES_MAX, startCannedUpstream } from "./nginx.ts";
import { COMPLETION } from "./replies.ts";

const SCRIPT = fileURLToPath(new URL("paced-upstream.ts", import.meta.url));

export interface PacedReply {
  /** More than one make a stream. */
  pieces: string[];
  /** The default lets a proxy pass each piece on before the next arrives. */
  pauseMs?: number;
  serves?: Certificate;
}

/** Gives its URL. */
export function startPacedUpstream(bench: Bench, reply: PacedReply): Promise<string> {
  const file = bench.file("reply.json", JSON.stringify(reply));
  const command = [process.execPath, ...process.execArgv, SCRIPT, file];
  return bench.start(command, LOAD_CORE).printed(/^(\S+)\n/);
}

/** The cheapest provider that takes in all of a body this large before it answers. */
export function startUpstreamFor(
  bench: Bench,
  bytes: number,
  { reply = COMPLETION, serves }: { reply?: string; serves?: Certificate } = {},
): Promise<string> {
  if (bytes > CANNED_BODY_BYTES_MAX) return startPacedUpstream(bench, { pieces: [reply], serves });
  return startCannedUpstream(bench, { reply, serves });
}
