// Seeded traffic with causes planted in it, and what /v1/usage/explain should then say.
import { readFileSync } from "node:fs";
import type { Protocol } from "./protocols.ts";

const LICENCE = readFileSync("/usr/share/common-licenses/GPL-3", "utf8");
const VOCABULARY = LICENCE.match(/[a-z]+/g) ?? [];
const HOUR_MS = 3_600_000;

export interface Message {
  role: "system" | "user" | "assistant";
  content: string;
}

export interface Planned {
  /** In milliseconds from the start. */
  at: number;
  protocol: Protocol;
  messages: Message[];
  output: number;
  session?: string;
  agent?: string;
  isCut?: boolean;
}

export type Cause =
  "agent_amplification" | "context_reinjection" | "verbose_output" | "retry_storms";

/** A word is a token. */
export function inputOf(messages: Message[]): number {
  return messages.reduce((sum, { content }) => sum + content.split(" ").length, 0);
}

export class Workload {
  readonly calls: Planned[] = [];
  readonly planted: Record<Cause, number> = {
    agent_amplification: 0,
    context_reinjection: 0,
    verbose_output: 0,
    retry_storms: 0,
  };
  private readonly usualOutput: number;

  constructor(
    private state: number,
    private readonly protocols: Protocol[],
    private readonly namesSessions: boolean,
  ) {
    this.usualOutput = this.between(60, 400);
  }

  between(least: number, most: number): number {
    this.state = (this.state * 48271) % 2147483647;
    return least + (this.state % (most - least + 1));
  }

  words(least: number, most = least): string {
    const word = () => VOCABULARY[this.between(0, VOCABULARY.length - 1)];
    return Array.from({ length: this.between(least, most) }, word).join(" ");
  }

  /** Unrelated questions under one short instruction. `spread` is that of the outputs' logarithm. */
  ordinary(count: number, spread = 0.4): void {
    for (let index = 0; index < count; index++) {
      const instruction: Message = { role: "system", content: "You are a helpful assistant." };
      const call = { ...this.begin(0), messages: [instruction, this.question(10, 600)] };
      this.add({ ...call, output: this.answerLength(spread) });
    }
  }

  /** A request that is sent again after 0.5 s, 1 s and 2 s. */
  politeRetries(): void {
    const first = this.begin();
    for (const wait of [0, 500, 1500, 3500]) this.add({ ...first, at: first.at + wait });
  }

  conversation(): void {
    let call = { ...this.begin(), messages: [this.question(300, 1500)] };
    this.add(call);
    for (let turn = this.between(3, 14); turn > 0; turn--) {
      this.planted.context_reinjection += inputOf(call.messages);
      const reply: Message = { role: "assistant", content: this.words(call.output) };
      const messages = [...call.messages, reply, this.question(5, 300)];
      const at = call.at + this.between(3000, 40_000);
      call = { ...call, at, messages, output: this.answerLength() };
      this.add(call);
    }
  }

  /** The same request but for a word and a counter, somewhere in it. */
  loop(): void {
    const first = this.begin();
    const words = first.messages[0].content.split(" ");
    const place = [0, this.between(0, words.length), words.length][this.between(0, 2)];
    const pause = this.between(100, 6000);
    for (let round = 0, rounds = this.between(4, 25); round < rounds; round++) {
      const note = `${this.words(1)} ${round}`;
      const content = [...words.slice(0, place), note, ...words.slice(place)].join(" ");
      const messages: Message[] = [{ role: "user", content }];
      const tokens = this.add({ ...first, at: first.at + round * pause, messages });
      if (round > 0) this.planted.agent_amplification += tokens;
    }
  }

  /** Only a session, or an agent's header, can tie them to their task. */
  subCalls(): void {
    const task = this.begin();
    this.add(task);
    for (let index = 1, count = this.between(12, 30); index <= count; index++) {
      const agent = task.session ? undefined : `agent-${index}`;
      const call = { ...task, at: task.at + 300 * index, messages: [this.question()], agent };
      this.planted.agent_amplification += this.add(call);
    }
  }

  storm(): void {
    const first = this.begin();
    const pause = [0, 30, 200, 1000][this.between(0, 3)];
    this.add(first);
    for (let copy = 1, copies = this.between(3, 25); copy <= copies; copy++) {
      this.planted.retry_storms += this.add({ ...first, at: first.at + copy * pause });
    }
  }

  verbose(): void {
    const call = this.begin();
    if (call.protocol === "embeddings") return;
    const isCut = this.between(0, 2) === 0;
    const output = this.usualOutput * this.between(7, 25);
    this.add({ ...call, output, isCut });
    this.planted.verbose_output += isCut ? output : output - this.usualOutput;
  }

  private question(least = 40, most = 900): Message {
    return { role: "user", content: this.words(least, most) };
  }

  private answerLength(spread = 0.4): number {
    const draws = Array.from({ length: 12 }, () => this.between(0, 1000) / 1000);
    const normal = draws.reduce((sum, draw) => sum + draw) - 6;
    return Math.ceil(this.usualOutput * Math.exp(spread * normal));
  }

  /** Planted calls come once the caller has a norm. */
  private begin(earliest = HOUR_MS / 3): Planned {
    return {
      at: this.between(earliest, HOUR_MS),
      protocol: this.protocols[this.between(0, this.protocols.length - 1)],
      messages: [this.question()],
      output: this.answerLength(),
      session: this.namesSessions ? `task-${this.calls.length}` : undefined,
    };
  }

  /** Gives its tokens. */
  private add(call: Planned): number {
    const output = call.protocol === "embeddings" ? 0 : call.output;
    this.calls.push({ ...call, output });
    return inputOf(call.messages) + output;
  }
}

/** The members of a request that hold these messages. */
export function promptFields(protocol: Protocol, messages: Message[]): object {
  const text = () => messages.map(({ content }) => content).join(" ");
  if (protocol === "completions") return { prompt: text() };
  if (protocol === "embeddings") return { input: text() };
  if (protocol === "responses") return { input: messages };
  if (protocol === "chat") return { messages };
  const system = messages.find(({ role }) => role === "system")?.content;
  return { system, messages: messages.filter(({ role }) => role !== "system") };
}

/** The members of a response that report this use, and why it ended. */
export function answerFields(protocol: Protocol, input: number, output: number, isCut = false) {
  if (protocol === "messages" || protocol === "responses") {
    const usage = { input_tokens: input, output_tokens: output };
    if (!isCut) return { usage };
    const incomplete_details = { reason: "max_output_tokens" };
    return protocol === "messages"
      ? { usage, stop_reason: "max_tokens" }
      : { usage, status: "incomplete", incomplete_details };
  }
  const usage = { prompt_tokens: input, completion_tokens: output, total_tokens: input + output };
  return isCut ? { usage, choices: [{ index: 0, finish_reason: "length" }] } : { usage };
}
