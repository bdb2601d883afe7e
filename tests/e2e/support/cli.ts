import assert from "node:assert/strict";
import type { Json } from "./http.ts";
import { runWeir, type WeirProcess } from "./process.ts";
import type { Weir } from "./weir.ts";

/** The command line's client of a gateway. A string is split at spaces; `more` is not. */
export function cliFor(
  weir: Weir,
  env: Record<string, string> = { WEIR_MASTER_KEY: weir.masterKey },
) {
  const run = (line: string, ...more: string[]): Promise<WeirProcess> =>
    runWeir([...line.split(" "), ...more], { WEIR_URL: weir.url, ...env });
  /** What a command that must succeed prints. */
  const text = async (line: string, ...more: string[]): Promise<string> => {
    const { exit, stdout, output } = await run(line, ...more);
    assert.equal(exit, 0, `weir ${line}: ${output}`);
    return stdout;
  };
  const json = async (line: string, ...more: string[]): Promise<Json> =>
    JSON.parse(await text(line, ...more, "--json"));
  const fails = async (line: string, code: number, message: RegExp): Promise<void> => {
    const { exit, stderr, output } = await run(line);
    assert.equal(exit, code, `weir ${line}: ${output}`);
    assert.match(stderr, message);
  };
  return { run, text, json, fails };
}
