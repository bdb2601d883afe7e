// How fast text is counted.
import { built, type Scenario } from "../support/bench.ts";
import { MEASURED_CORE } from "../support/cores.ts";
import { type Figure, shown } from "../support/figures.ts";
import { sampleTexts } from "../support/texts.ts";

const REPORT = /^(\w+) +(\d+) bytes .* first +([\d.]+) MB\/s +best +([\d.]+) MB\/s/gm;

export const tokenizer: Scenario = async (bench) => {
  const figures: Figure[] = [];
  for (const [kind, text] of Object.entries(sampleTexts())) {
    const command = [built("tokenizer_bench"), bench.file(kind, text)];
    const output = await bench.start(command, MEASURED_CORE).output();
    for (const [, vocabulary, bytes, first, best] of output.matchAll(REPORT)) {
      const note = `${shown(Number(bytes) / 1000)} KB; first pass ${shown(Number(first))} MB/s`;
      figures.push({ name: `${vocabulary}, ${kind}`, value: Number(best), unit: "MB/s", note });
    }
  }
  return figures;
};
