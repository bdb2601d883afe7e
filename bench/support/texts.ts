// Real text that every checkout has at hand, and chat requests made from it.
import { readFileSync } from "node:fs";
import { MODELS } from "./gateway.ts";
import { SERIAL } from "./wrk.ts";

const TYPESCRIPT = "node_modules/typescript/lib";
const LICENCES = ["Apache-2.0", "Artistic", "CC0-1.0", "GFDL-1.3", "GPL-3", "LGPL-2.1", "MPL-2.0"];

const read = (path: string) => readFileSync(path, "utf8");

function translation(language: string): string {
  const messages = JSON.parse(read(`${TYPESCRIPT}/${language}/diagnosticMessages.generated.json`));
  return Object.values(messages).join("\n");
}

export function sampleTexts() {
  return {
    English: LICENCES.map((name) => read(`/usr/share/common-licenses/${name}`)).join("\n"),
    code: read(`${TYPESCRIPT}/typescript.js`).slice(0, 2_000_000),
    Japanese: translation("ja"),
    Russian: translation("ru"),
  };
}

/** Passages of 100 to 500 characters: 60% English, 30% code, 10% not ASCII. Always the same ones. */
function passageSource(): () => string {
  const { English, code, Japanese, Russian } = sampleTexts();
  const mix = [...Array(12).fill(English), ...Array(6).fill(code), Japanese, Russian];
  let state = 1;
  const below = (bound: number) => {
    state = (state * 48271) % 2147483647;
    return state % bound;
  };
  return () => {
    const text = mix[below(mix.length)];
    const start = below(text.length - 500);
    return `${text.slice(start, start + 100 + below(400))}\n\n`;
  };
}

type Shape = (text: string) => object;

export const chatRequest: Shape = (content) => ({
  model: MODELS[0],
  messages: [
    { role: "system", content: "Answer briefly." },
    { role: "user", content },
  ],
  max_tokens: 256,
});

/** Makes another request each time, of this many bytes to within a character. */
export function bodyMaker(shape: Shape): (bytes: number) => string {
  const nextPassage = passageSource();
  const body = (text: string) => JSON.stringify(shape(`Ticket ${SERIAL}: ${text}`));
  const escapedBytes = (text: string) => Buffer.byteLength(JSON.stringify(text)) - 2;
  return (bytes) => {
    let text = "";
    let room = bytes - Buffer.byteLength(body(""));
    while (room > 0) {
      // A character takes at most three bytes here, so the last passage cannot overshoot by more.
      const passage = nextPassage().slice(0, Math.ceil(room / 3));
      text += passage;
      room -= escapedBytes(passage);
    }
    return body(text);
  };
}

export function bodiesOf(bytes: number, shape: Shape): string[] {
  const count = Math.min(1000, Math.ceil(10_000_000 / bytes));
  return Array(count).fill(bytes).map(bodyMaker(shape));
}

export function chatBodies(bytes: number, fields: object = {}): string[] {
  return bodiesOf(bytes, (text) => ({ ...chatRequest(text), ...fields }));
}
