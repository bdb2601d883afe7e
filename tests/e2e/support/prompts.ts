import { get_encoding, type Tiktoken } from "tiktoken";
import type { ChatRequest } from "./behaviour.ts";

/** One token in every OpenAI vocabulary, however often it is repeated. */
export const WORD = " the";

const PER_MESSAGE = 3;
const PER_NAME = 1;
const PER_REPLY = 3;
const ROLE = 1;

const encoders = new Map<string, Tiktoken>();

function countText(model: string, text: string): number {
  const vocabulary = /^gpt-(3\.5|4$|4-)/.test(model) ? "cl100k_base" : "o200k_base";
  const encoder = encoders.get(vocabulary) ?? get_encoding(vocabulary);
  encoders.set(vocabulary, encoder);
  return encoder.encode_ordinary(text).length;
}

/** The prompt_tokens that OpenAI reports for a request of text messages. */
export function countPrompt({ model, messages }: ChatRequest): number {
  let tokens = PER_REPLY;
  for (const { role, name, content } of messages) {
    const texts = Array.isArray(content) ? content.map((part) => part.text) : [content];
    for (const text of [role, name, ...texts]) tokens += countText(model, text ?? "");
    tokens += PER_MESSAGE + (name === undefined ? 0 : PER_NAME);
  }
  return tokens;
}

/** Messages that come to exactly this many prompt tokens, from 8 up. */
export function promptOf(tokens: number): ChatRequest["messages"] {
  return [{ role: "user", content: WORD.repeat(tokens - PER_MESSAGE - ROLE - PER_REPLY) }];
}

/** The fields of a request that uses exactly this many tokens, from 18 up: 10 are output. */
export function costing(tokens: number): object {
  return { messages: promptOf(tokens - 10), max_tokens: 10 };
}
