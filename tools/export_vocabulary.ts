// Usage: export_vocabulary.ts OUTPUT NAME
// Writes one of tiktoken's vocabularies in order of rank: each token as a byte of length, then
// its bytes.
import { writeFileSync } from "node:fs";
import { createRequire } from "node:module";

const [output, name] = process.argv.slice(2);
if (!output || !name) throw new Error("usage: export_vocabulary.ts OUTPUT NAME");

const encoder: { bpe_ranks: string } = createRequire(import.meta.url)(
  `tiktoken/encoders/${name}_base.json`,
);
// A marker, the first rank, then tokens in base64.
const [, firstRank, ...tokens] = encoder.bpe_ranks.trim().split(" ");
if (firstRank !== "0" || encoder.bpe_ranks.trim().includes("\n")) {
  throw new Error(`${name} is not one run of ranks from 0`);
}

const bytes = Buffer.alloc(encoder.bpe_ranks.length);
let size = 0;
for (const token of tokens) {
  const length = bytes.write(token, size + 1, "base64");
  size = bytes.writeUInt8(length, size) + length;
}
writeFileSync(output, bytes.subarray(0, size));
