/** How a provider reports usage. All but the first are quirks of real compatible servers. */
export type UsageStyle =
  | "openai" // One extra chunk with no choices, and only when asked.
  | "none"
  | "null" // The member is there, and always null.
  | "vllm" // Running totals on every chunk.
  | "azure" // The first chunk has no choices either.
  | "deepseek" // On the finishing chunk, after keep-alive comments or blank lines.
  | "groq" // On the finishing chunk, both at the top level and under x_groq.
  | "gemini"; // Running totals whose completion_tokens leaves out the thinking.

/** What the mock provider does with a call. A request's `mock` member overrides the defaults. */
export interface Behaviour {
  /** The length of each choice, thinking included, unless the request's cap is lower. Default 10. */
  outputTokens?: number;
  /** Reported in place of the real count, as when a provider adds input of its own. */
  promptTokens?: number;
  cachedTokens?: number;
  reasoningTokens?: number;
  serviceTier?: string;
  ignoreCap?: boolean;
  usage?: UsageStyle;
  /** The response's id. By default each is new. */
  id?: string;
  /** The text of each token. */
  word?: string;
  tokensPerEvent?: number;
  headers?: Record<string, string>;

  delayMs?: number;
  eventDelayMs?: number;
  /** Waits for release(): before the head if true, else after this many events of a stream. */
  hold?: boolean | number;

  /** Answers with this status and `error` in place of a completion. */
  status?: number;
  error?: Record<string, unknown>;
  /** Drops the connection, says nothing more, sends an error event or ends the body early. */
  fault?: "cut" | "silence" | "error" | "end";
  /** The events sent before the fault; a plain reply gets half its body. Unset: not even a head. */
  faultAfter?: number;
}

export interface ChatRequest {
  model: string;
  messages: { role: string; name?: string; content?: string | { text?: string }[] | null }[];
  stream?: boolean;
  stream_options?: { include_usage?: boolean };
  n?: number;
  n_predict?: number;
  max_completion_tokens?: number;
  max_tokens?: number;
  mock?: Behaviour;
  [other: string]: unknown;
}
