// How fast text is counted, beside native tiktoken if a Python that has it is given.
import { fileURLToPath } from "node:url";
import { type Bench, built, type Scenario } from "../support/bench.ts";
import { MEASURED_CORE } from "../support/cores.ts";
import { type Figure, shown } from "../support/figures.ts";
import { sampleTexts } from "../support/texts.ts";

const REPORT = /^o200k .* (\d+) tokens .* first +([\d.]+) MB\/s +best +([\d.]+) MB\/s/m;
const ENCODER = new URL("../../node_modules/tiktoken/encoders/o200k_base.json", import.meta.url);

// Native tiktoken has only a Python binding. This prints its count and its best seconds of five.
const TIKTOKEN = `
import base64, json, sys, time, timeit, tiktoken
encoder = json.load(open(sys.argv[1]))
ranks = {base64.b64decode(t): i for i, t in enumerate(encoder["bpe_ranks"].split()[2:])}
encoding = tiktoken.Encoding("o200k", pat_str=encoder["pat_str"], mergeable_ranks=ranks, special_tokens={})
text = open(sys.argv[2], "rb").read().decode()
count = lambda: len(encoding.encode_ordinary(text))
print(count(), min(timeit.repeat(count, timer=time.process_time, number=1)))
`;

async function measure(bench: Bench, kind: string, text: string): Promise<Figure> {
  const file = bench.file(kind, text);
  const output = await bench.start([built("tokenizer_bench"), file], MEASURED_CORE).output();
  const [tokens, first, best] = (REPORT.exec(output) ?? []).slice(1).map(Number);
  const bytes = Buffer.byteLength(text);
  const name = `o200k, ${kind}`;
  const note = `${shown(bytes / 1000)} KB; first pass ${shown(first)} MB/s`;
  const { python } = bench.options;
  if (!python) return { name, value: best, unit: "MB/s", note };

  const command = [python, "-c", TIKTOKEN, fileURLToPath(ENCODER), file];
  const native = await bench.start(command, MEASURED_CORE).output();
  const [expected, seconds] = native.split(" ").map(Number);
  if (tokens !== expected) throw new Error(`${kind}: ${tokens} tokens, not tiktoken's ${expected}`);
  const theirs = bytes / 1e6 / seconds;
  return {
    name,
    value: best / theirs,
    unit: "× tiktoken",
    atLeast: bytes > text.length * 1.1 ? 4 : 10,
    note: `weir ${shown(best)} MB/s, tiktoken ${shown(theirs)} MB/s; ${note}`,
  };
}

export const tokenizer: Scenario = async (bench) => {
  const figures: Figure[] = [];
  for (const [kind, text] of Object.entries(sampleTexts())) {
    figures.push(await measure(bench, kind, text));
  }
  return figures;
};
