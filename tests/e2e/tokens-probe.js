import { execFileSync } from "node:child_process";
import { resolve } from "node:path";

// Asks tests/unit/tokens/probe/main.cpp all the questions, and returns its answers in order.
export function ask(questions) {
  const program = resolve(process.env.WEIR_BUILD ?? "build/release", "tokens_probe");
  const input = questions.map((question) => `${JSON.stringify(question)}\n`).join("");
  const output = execFileSync(program, { input, encoding: "utf8", maxBuffer: 1 << 28 });
  return output
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));
}

// Repeatable choices.
export function seeded(seed) {
  let state = seed;
  const below = (limit) => {
    state = (state * 48271) % 2147483647;
    return Math.floor((state / 2147483647) * limit);
  };
  return { below, pick: (items) => items[below(items.length)] };
}
