// Usage: export_char_classes.ts OUTPUT
// Writes a byte for each code point: its CharClass, as src/tokens/pieces.h defines it.
// The properties are those of Unicode 16, as in tiktoken. Node's and ICU's vary with the system.
import { writeFileSync } from "node:fs";
import { createRequire } from "node:module";

const require = createRequire(import.meta.url);

function having(property: string): number[] {
  const set: { characters: { toArray(): number[] } } = require(
    `regenerate-unicode-properties/${property}.js`,
  );
  return set.characters.toArray();
}

const inCategories = (...names: string[]) =>
  names.flatMap((name) => having(`General_Category/${name}`));

// In the order of their bits. Of two classes, the later wins.
const classes = [
  inCategories("Uppercase_Letter", "Titlecase_Letter"),
  inCategories("Lowercase_Letter"),
  inCategories("Modifier_Letter", "Other_Letter"),
  inCategories("Mark"),
  inCategories("Number"),
  having("Binary_Property/White_Space"),
  [0x0a, 0x0d],
];

const [output] = process.argv.slice(2);
if (!output) throw new Error("usage: export_char_classes.ts OUTPUT");
const table = Buffer.alloc(0x110000, 1 << classes.length);
for (const [bit, codePoints] of classes.entries()) {
  for (const codePoint of codePoints) table[codePoint] = 1 << bit;
}
writeFileSync(output, table);
