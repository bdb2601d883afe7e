// What providers answer in each protocol. Unless told otherwise, an answer is TEXT, and its usage
// is 700 tokens in and 30 out: far from what weir would count, so a report is told from an estimate.
import type { Json } from "./http.ts";
import { WORD } from "./prompts.ts";

export const WORDS = [WORD, WORD, WORD, WORD];
export const TEXT = WORDS.join("");
export const TOOL = { id: "call_1", name: "get_weather", input: { city: "Zürich" } };
export const VECTOR = [0.5, -0.25, 2];
export const DONE = "data: [DONE]\n\n";

const ARGUMENTS = JSON.stringify(TOOL.input);
const ARGUMENT_PIECES = [ARGUMENTS.slice(0, 5), ARGUMENTS.slice(5)];
const CHAT_USAGE = { prompt_tokens: 700, completion_tokens: 30, total_tokens: 730 };

export interface Answer {
  /** Calls TOOL in place of writing TEXT. */
  tool?: boolean;
  /** Any other member replaces that of the response. */
  [member: string]: Json;
}

export const dataEvent = (data: object) => `data: ${JSON.stringify(data)}\n\n`;
export const namedEvent = (type: string, fields: object = {}) =>
  `event: ${type}\n${dataEvent({ type, ...fields })}`;

export function chunk(fields: object): string {
  return dataEvent({ id: "cmpl-1", object: "chat.completion.chunk", created: 1, ...fields });
}

/** The chunks of a chat or completions stream, up to its finish. `extra` goes in each. */
export function choiceChunks(choices: object[], reason: string, extra: object = {}): string[] {
  return [...choices, { delta: {}, text: "", finish_reason: reason }].map((choice) =>
    chunk({ choices: [{ index: 0, finish_reason: null, ...choice }], usage: null, ...extra }),
  );
}

const toolCall = (text: string) => ({
  id: TOOL.id,
  type: "function",
  function: { name: TOOL.name, arguments: text },
});

export function chatDeltas(tool = false): object[] {
  const calls = [
    toolCall(""),
    ...ARGUMENT_PIECES.map((text) => ({ function: { arguments: text } })),
  ];
  const deltas = tool
    ? calls.map((call) => ({ tool_calls: [{ index: 0, ...call }] }))
    : WORDS.map((content) => ({ content }));
  return [{ role: "assistant" }, ...deltas].map((delta) => ({ delta }));
}

export const chat = {
  whole({ tool, ...fields }: Answer = {}): Json {
    const said = tool ? { content: null, tool_calls: [toolCall(ARGUMENTS)] } : { content: TEXT };
    const message = { role: "assistant", ...said };
    const choices = [{ index: 0, message, finish_reason: tool ? "tool_calls" : "stop" }];
    return { id: "cmpl-1", object: "chat.completion", choices, usage: CHAT_USAGE, ...fields };
  },
  events({ tool, usage = CHAT_USAGE, ...fields }: Answer = {}): string[] {
    const chunks = choiceChunks(chatDeltas(tool), tool ? "tool_calls" : "stop", fields);
    return [...chunks, chunk({ choices: [], usage, ...fields }), DONE];
  },
};

export const completions = {
  whole(fields: Answer = {}): Json {
    const choices = [{ index: 0, text: TEXT, finish_reason: "stop" }];
    return { id: "cmpl-1", object: "text_completion", choices, usage: CHAT_USAGE, ...fields };
  },
  events({ usage = CHAT_USAGE }: Answer = {}): string[] {
    const choices = WORDS.map((text) => ({ text }));
    return [...choiceChunks(choices, "stop"), chunk({ choices: [], usage }), DONE];
  },
};

export const embeddings = {
  whole({ base64, count = 1, ...fields }: Answer = {}): Json {
    const packed = Buffer.from(new Float32Array(VECTOR).buffer).toString("base64");
    const embedding = base64 ? packed : VECTOR;
    const data = Array.from({ length: count }, (_, index) => ({ index, embedding }));
    return { object: "list", data, usage: { prompt_tokens: 700, total_tokens: 700 }, ...fields };
  },
};

const textPart = (text: string) => ({ type: "output_text", text, annotations: [] });

function itemEvents(item: Json): [string, object][] {
  const place = { item_id: item.id, output_index: 0, content_index: 0 };
  const deltas = (type: string, pieces: string[]) =>
    pieces.map((delta): [string, object] => [type, { ...place, delta, obfuscation: "Zq81xKp" }]);
  if (item.type === "function_call") {
    return [
      ["response.output_item.added", { ...place, item: { ...item, arguments: "" } }],
      ...deltas("response.function_call_arguments.delta", ARGUMENT_PIECES),
      ["response.output_item.done", { ...place, item }],
    ];
  }
  return [
    ["response.output_item.added", { ...place, item: { ...item, content: [] } }],
    ["response.content_part.added", { ...place, part: textPart("") }],
    ...deltas("response.output_text.delta", WORDS),
    ["response.output_text.done", { ...place, text: TEXT }],
    ["response.output_item.done", { ...place, item }],
  ];
}

export const responses = {
  whole({ tool, ...fields }: Answer = {}): Json {
    const item = tool
      ? { type: "function_call", call_id: TOOL.id, name: TOOL.name, arguments: ARGUMENTS }
      : { type: "message", role: "assistant", content: [textPart(TEXT)] };
    const usage = { input_tokens: 700, output_tokens: 30, total_tokens: 730 };
    const output = [{ id: "item_1", ...item }];
    return { id: "resp_1", object: "response", status: "completed", output, usage, ...fields };
  },
  running(id: string, status = "in_progress"): Json {
    return responses.whole({ id, status, output: [], usage: null });
  },
  events(answer: Answer = {}): string[] {
    const response = responses.whole(answer);
    const events: [string, object][] = [
      ["response.created", { response: responses.running(response.id) }],
      ...itemEvents(response.output.at(-1)),
      [`response.${response.status}`, { response }],
    ];
    return events.map(([type, fields], sequence_number) =>
      namedEvent(type, { sequence_number, ...fields }),
    );
  },
};

export const messages = {
  whole({ tool, ...fields }: Answer = {}): Json {
    return {
      id: "msg_1",
      type: "message",
      role: "assistant",
      content: [tool ? { type: "tool_use", ...TOOL } : { type: "text", text: TEXT }],
      stop_reason: tool ? "tool_use" : "end_turn",
      usage: { input_tokens: 700, output_tokens: 30 },
      ...fields,
    };
  },
  /** Input is reported at the start and output at the end, unless `lastUsage` says more. */
  events({ lastUsage, ...answer }: Answer = {}): string[] {
    const { content, stop_reason, usage, ...message } = messages.whole(answer);
    const { output_tokens, iterations, ...input } = usage ?? {};
    const start = { ...message, content: [], usage: usage && { ...input, output_tokens: 1 } };
    const deltas = answer.tool
      ? ARGUMENT_PIECES.map((partial_json) => ({ type: "input_json_delta", partial_json }))
      : WORDS.map((text) => ({ type: "text_delta", text }));
    const content_block = { ...content[0], ...(answer.tool ? { input: {} } : { text: "" }) };
    return [
      namedEvent("message_start", { message: start }),
      namedEvent("content_block_start", { index: 0, content_block }),
      namedEvent("ping"),
      ...deltas.map((delta) => namedEvent("content_block_delta", { index: 0, delta })),
      namedEvent("content_block_stop", { index: 0 }),
      namedEvent("message_delta", {
        delta: { stop_reason },
        usage: lastUsage ?? (usage && { output_tokens, iterations }),
      }),
      namedEvent("message_stop"),
    ];
  },
};
