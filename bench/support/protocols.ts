// Each protocol's request around a text, and what a provider answers to it.
import { MODELS } from "./gateway.ts";
import { ANSWER, COMPLETION, streamPieces, wordsOf } from "./replies.ts";
import { chatRequest } from "./texts.ts";

export interface Protocol {
  path: string;
  /** As `litellm_params.model` names it. */
  model: string;
  request(text: string): object;
  whole(requestBytes: number): string;
  stream?: { pieces(count: number): string[]; end: string };
}

const USAGE = { input_tokens: 250, output_tokens: 22 };
const OPENAI_USAGE = { prompt_tokens: 250, completion_tokens: 22, total_tokens: 272 };
const DONE = "data: %[DONE%]";

const data = (fields: object) => `data: ${JSON.stringify(fields)}\n\n`;
const named = (type: string, fields: object = {}) => `event: ${type}\n${data({ type, ...fields })}`;

const chat: Protocol = {
  path: "/v1/chat/completions",
  model: `openai/${MODELS[0]}`,
  request: chatRequest,
  whole: () => COMPLETION,
  stream: { pieces: streamPieces, end: DONE },
};

const textCompletion = (text: string, finish_reason: string | null) => ({
  id: "cmpl-Bq7xWm2LkT9vRz4NcYh8PdJ3sFa6E",
  object: "text_completion",
  created: 1750000000,
  model: "gpt-3.5-turbo-instruct",
  choices: [{ text, index: 0, logprobs: null, finish_reason }],
});

const completions: Protocol = {
  path: "/v1/completions",
  model: "openai/gpt-3.5-turbo-instruct",
  request: (prompt) => ({ model: MODELS[0], prompt, max_tokens: 256 }),
  whole: () => JSON.stringify({ ...textCompletion(ANSWER, "stop"), usage: OPENAI_USAGE }),
  stream: {
    pieces(count) {
      const last = textCompletion("", "stop");
      const usage = data({ ...last, choices: [], usage: OPENAI_USAGE });
      const words = wordsOf(count - 1).map((word) => data(textCompletion(word, null)));
      return [...words, `${data(last)}${usage}data: [DONE]\n\n`];
    },
    end: DONE,
  },
};

const PASSAGE_CHARACTERS = 8000;
// 1,536 floats in base64, which is how the SDKs ask for them.
const VECTOR = Buffer.from(Float32Array.from(Array(1536).keys(), Math.sin).buffer);

const embeddings: Protocol = {
  path: "/v1/embeddings",
  model: "openai/text-embedding-3-small",
  request: (text) => ({
    model: MODELS[0],
    input: text.match(new RegExp(`.{1,${PASSAGE_CHARACTERS}}`, "gsu")),
    encoding_format: "base64",
  }),
  whole: (bytes) =>
    JSON.stringify({
      object: "list",
      data: Array.from({ length: Math.ceil(bytes / PASSAGE_CHARACTERS) }, (_, index) => ({
        object: "embedding",
        index,
        embedding: VECTOR.toString("base64"),
      })),
      model: "text-embedding-3-small",
      usage: { prompt_tokens: 250, total_tokens: 250 },
    }),
};

const ITEM_ID = "msg_67ccd2bf17f0819081ff3bb2cf6508e6";
const RESPONSE = {
  id: "resp_67ccd2bed1ec8190b14f964abc054267",
  object: "response",
  created_at: 1750000000,
  status: "completed",
  error: null,
  model: "gpt-4o-mini-2024-07-18",
  output: [
    {
      type: "message",
      id: ITEM_ID,
      status: "completed",
      role: "assistant",
      content: [{ type: "output_text", text: ANSWER, annotations: [] }],
    },
  ],
  usage: { ...USAGE, total_tokens: 272 },
};

const responses: Protocol = {
  path: "/v1/responses",
  model: chat.model,
  request: (input) => ({ model: MODELS[0], input, max_output_tokens: 256, store: false }),
  whole: () => JSON.stringify(RESPONSE),
  stream: {
    pieces(count) {
      const begun = { ...RESPONSE, status: "in_progress", output: [], usage: null };
      const place = { item_id: ITEM_ID, output_index: 0, content_index: 0 };
      return [
        named("response.created", { sequence_number: 0, response: begun }),
        ...wordsOf(count - 2).map((delta, index) =>
          named("response.output_text.delta", { sequence_number: index + 1, ...place, delta }),
        ),
        named("response.completed", { sequence_number: count - 1, response: RESPONSE }),
      ];
    },
    end: "event: response.completed",
  },
};

const MESSAGE = {
  id: "msg_013Zva2CMHLNnXjNJJKqJ2EF",
  type: "message",
  role: "assistant",
  model: "claude-sonnet-4-5",
  content: [{ type: "text", text: ANSWER }],
  stop_reason: "end_turn",
  usage: USAGE,
};

const messages: Protocol = {
  path: "/v1/messages",
  model: "anthropic/claude-sonnet-4-5",
  request: (content) => ({
    model: MODELS[0],
    system: "Answer briefly.",
    messages: [{ role: "user", content }],
    max_tokens: 256,
  }),
  whole: () => JSON.stringify(MESSAGE),
  stream: {
    pieces: (count) => [
      named("message_start", { message: { ...MESSAGE, content: [], stop_reason: null } }) +
        named("content_block_start", { index: 0, content_block: { type: "text", text: "" } }),
      ...wordsOf(count - 2).map((text) =>
        named("content_block_delta", { index: 0, delta: { type: "text_delta", text } }),
      ),
      named("content_block_stop", { index: 0 }) +
        named("message_delta", { delta: { stop_reason: "end_turn" }, usage: USAGE }) +
        named("message_stop"),
    ],
    end: "event: message_stop",
  },
};

export const PROTOCOLS = { chat, completions, embeddings, responses, messages };
