import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { test } from "node:test";
import { get_encoding } from "tiktoken";
import { ask, seeded } from "./tokens-probe.js";

const encodings = [get_encoding("o200k_base"), get_encoding("cl100k_base")];
const { below, pick } = seeded(20270101);

const many = (count, make) => Array.from({ length: count }, (_, index) => make(index));
const mix = (parts, most) => many(1 + below(most), () => pick(parts)).join("");
const range = (first, last) =>
  many(last - first + 1, (offset) => String.fromCodePoint(first + offset));

function assertCountsAsTiktoken(texts) {
  const counts = ask(texts);
  assert.equal(counts.length, texts.length);
  for (const [index, text] of texts.entries()) {
    const expected = encodings.map((encoding) => encoding.encode_ordinary(text).length);
    assert.deepEqual(counts[index], expected, `${JSON.stringify(text.slice(0, 300))} differs`);
  }
}

test("prose and code", () => {
  const root = new URL("../../", import.meta.url);
  const sources = readdirSync(new URL("src/tokens", root)).map((name) => `src/tokens/${name}`);
  const paths = [...sources, "LICENSE", "package-lock.json", "node_modules/tiktoken/README.md"];
  assertCountsAsTiktoken(paths.map((path) => readFileSync(new URL(path, root), "utf8")));
});

test("every order of the kinds of character that cut text", () => {
  const parts = [
    ..."aZsStTdDmMéÉǅʰ中ſK19²Ⅷ٣''''’./-$😀",
    ..."    \t\n\n\r\v\f\u0085\u00a0\u2003\u2028\u3000\ufeff\u200b\u001c\0",
    ...["\u0301", "\u093e", "\u20e3", "\ufe0f", "\u200d", "\r\n", "<|endoftext|>"],
    ...["'re", "'RE", "'vE", "'Ll", "'l", "'s", "'ſ", "the", "The", "HTTP", "don", "wonderful"],
  ];
  assertCountsAsTiktoken(many(20000, () => mix(parts, 14)));
});

test("mostly ASCII, long enough to be cut a block at a time", () => {
  const common = [..."aZs19.(-_/     \t\n\n\r", "the", "The", "HTTP", "ing", "://", "    "];
  const rare = [..."'\v\f\0\u001c\u007f@[`{:é中\u0301\u00a0²", "'s", "'LL", "2027"];
  const parts = [...common, ...common, ...common, ...rare];
  assertCountsAsTiktoken(many(8000, () => mix(pick([common, parts]), 200)));
});

test("scripts and emoji", () => {
  const scripts = [
    range(0x4e00, 0x6200),
    [...range(0x3041, 0x30ff), ..."日本語東京、。"],
    range(0xac00, 0xd7a3),
    range(0x0400, 0x045f),
    range(0x0600, 0x06ff),
    range(0x0900, 0x097f),
    range(0x0e01, 0x0e5b),
    [...range(0x1f600, 0x1f64f), "👩‍👩‍👧", "🇯🇵", "👍🏽", "❤️"],
    [...range(0x0300, 0x036f), ..."aeiouAEIOU".repeat(10)],
  ];
  assertCountsAsTiktoken(many(2000, () => many(3, () => mix(pick(scripts), 30)).join(" ")));
});

test("tokens run together", () => {
  const decoder = new TextDecoder();
  const token = (encoding) => decoder.decode(encoding.decode_single_token_bytes(below(100000)));
  const joined = (encoding) => many(6, () => token(encoding).trim()).join("");
  assertCountsAsTiktoken(many(10000, () => joined(pick(encodings))));
});

test("characters of every part of Unicode", () => {
  // Planes 0 and 1 in full. Above them the classes change only between large blocks.
  const characters = [
    ...range(0, 0xd7ff),
    ...range(0xe000, 0x1ffff),
    ...many(0xf0000 / 64, (step) => String.fromCodePoint(0x20000 + step * 64)),
  ];
  const inContext = (character) => `${character}'s${character}Be${character}12\n`;
  const batch = (index) =>
    characters
      .slice(index * 16, index * 16 + 16)
      .map(inContext)
      .join("");
  assertCountsAsTiktoken(many(characters.length / 16, batch));
});

test("long pieces", () => {
  const units = [..."aA 0\n\t-=*#/._中😀", "ab", "aab", " \n", "-=", "ha", "中A"];
  const alphabets = ["ab", "ACGT", "abcdefghijklmnopqrstuvwxyz", " \t", "-=*#", "的一是不了人"];
  assertCountsAsTiktoken([
    ...units.flatMap((unit) => many(25, () => unit.repeat(1 + below(400)))),
    ...alphabets.flatMap((alphabet) => many(5, () => mix([...alphabet], 3000))),
    ...many(300, () => many(4, () => pick([..." -=*"]).repeat(below(130))).join("")),
  ]);
});
