// The two production traces, from the folder that --traces names.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Figure } from "./figures.ts";

export const WITHOUT_TRACES: Figure[] = [
  { name: "Skipped", note: "give the traces' folder with `--traces DIR`" },
];

const AZURE_HEADER = "TIMESTAMP,ContextTokens,GeneratedTokens";

export interface MooncakeCall {
  input_length: number;
  output_length: number;
  hash_ids: number[];
}

// trim() takes a byte order mark too.
const linesOf = (path: string) => readFileSync(path, "utf8").trim().split(/\r?\n/);

export const azureFile = (folder: string) => join(folder, "AzureLLMInferenceTrace_conv.csv");

/** Each call's input tokens. */
export function readAzureInputs(folder: string): number[] {
  const path = azureFile(folder);
  const [header, ...lines] = linesOf(path);
  if (header !== AZURE_HEADER) throw new Error(`${path}:1: the header must be ${AZURE_HEADER}`);
  return lines.map((line, index) => {
    const input = /^[^,]+,(\d{1,9}),\d+$/.exec(line)?.[1];
    if (input) return Number(input);
    throw new Error(`${path}:${index + 2}: expected a time and two token counts: ${line}`);
  });
}

export function readMooncake(folder: string): MooncakeCall[] {
  const path = join(folder, "mooncake_conversation_trace.jsonl");
  return linesOf(path).map((line, index) => {
    const call = /^\{.*\}$/.test(line) && JSON.parse(line);
    if (call.input_length > 0 && call.output_length >= 0 && call.hash_ids) return call;
    throw new Error(`${path}:${index + 1}: expected input_length, output_length and hash_ids`);
  });
}
