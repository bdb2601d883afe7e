// What the upstreams answer, in OpenAI's shapes.
const COMMON = {
  id: "chatcmpl-Bq7xWm2LkT9vRz4NcYh8PdJ3sFa6E",
  created: 1750000000,
  model: "gpt-4o-mini-2024-07-18",
  service_tier: "default",
  system_fingerprint: "fp_34a54ae93c",
};

const usage = (output: number) => ({
  prompt_tokens: 250,
  completion_tokens: output,
  total_tokens: 250 + output,
  prompt_tokens_details: { cached_tokens: 0, audio_tokens: 0 },
  completion_tokens_details: { reasoning_tokens: 0, audio_tokens: 0 },
});

export const ANSWER =
  "The text sets out who may copy the work, on what terms, and which notices must stay with it.";

export const COMPLETION = JSON.stringify({
  ...COMMON,
  object: "chat.completion",
  choices: [
    {
      index: 0,
      message: { role: "assistant", content: ANSWER, refusal: null },
      logprobs: null,
      finish_reason: "stop",
    },
  ],
  usage: usage(22),
});

function event(fields: object): string {
  const chunk = { ...COMMON, object: "chat.completion.chunk", usage: null, ...fields };
  return `data: ${JSON.stringify(chunk)}\n\n`;
}

export function wordsOf(count: number): string[] {
  const words = ANSWER.split(" ");
  return Array.from({ length: count }, (_, index) => ` ${words[index % words.length]}`);
}

/** A stream in this many pieces: a word in each, and then the finish, the usage and [DONE]. */
export function streamPieces(count: number): string[] {
  const choice = (delta: object, finish_reason: string | null) =>
    event({ choices: [{ index: 0, delta, logprobs: null, finish_reason }] });
  const content = wordsOf(count - 1).map((word) => choice({ content: word }, null));
  const end = choice({}, "stop") + event({ choices: [], usage: usage(content.length) });
  return [...content, `${end}data: [DONE]\n\n`];
}
