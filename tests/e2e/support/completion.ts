import type { Behaviour, ChatRequest, UsageStyle } from "./behaviour.ts";
import { countPrompt, WORD } from "./prompts.ts";

/** A piece of a response's body, and the output tokens that sending it serves. */
export interface Piece {
  text: string;
  tokens: number;
}

export function event(data: unknown, tokens = 0): Piece {
  return { text: `data: ${JSON.stringify(data)}\n\n`, tokens };
}

/** The mock provider's answer to one request, in OpenAI's wire format. */
export class Completion {
  readonly promptTokens: number;
  private readonly choices: number[];
  private readonly thinking: number;
  private readonly visible: number;
  private readonly finishReason: string;
  private readonly style: UsageStyle;

  constructor(
    private readonly id: string,
    private readonly request: ChatRequest,
    private readonly behaviour: Behaviour,
  ) {
    const wanted = behaviour.outputTokens ?? 10;
    const cap = request.n_predict ?? request.max_completion_tokens ?? request.max_tokens ?? wanted;
    const length = behaviour.ignoreCap ? wanted : Math.min(wanted, cap);
    this.promptTokens = behaviour.promptTokens ?? countPrompt(request);
    this.choices = Array.from({ length: request.n ?? 1 }, (_, index) => index);
    this.thinking = Math.min(behaviour.reasoningTokens ?? 0, length);
    this.visible = length - this.thinking;
    this.finishReason = length < wanted ? "length" : "stop";
    this.style = behaviour.usage ?? "openai";
  }

  /** The body of a reply that is not streamed, in two halves. */
  *whole(): Generator<Piece> {
    const tokens = (this.thinking + this.visible) * this.choices.length;
    const body = JSON.stringify({
      ...this.head("chat.completion"),
      choices: this.choices.map((index) => ({
        index,
        message: { role: "assistant", content: this.words(this.visible) },
        finish_reason: this.finishReason,
      })),
      usage: this.usage(tokens),
    });
    const half = Math.floor(body.length / 2);
    yield { text: (this.style === "deepseek" ? "\n\n" : "") + body.slice(0, half), tokens: 0 };
    yield { text: body.slice(half), tokens };
  }

  /** A stream: the role, the content, the finish, the usage if it is due, and [DONE]. */
  *events(): Generator<Piece> {
    if (this.style === "deepseek") yield { text: ": keep-alive\n\n", tokens: 0 };
    if (this.style === "azure") {
      yield event({ id: "", model: "", choices: [], prompt_filter_results: [] });
    }
    let output = this.thinking * this.choices.length;
    yield event(this.chunk({ role: "assistant", content: "" }, output), output);
    const step = this.behaviour.tokensPerEvent ?? 1;
    for (let left = this.visible; left > 0; left -= step) {
      const length = Math.min(step, left);
      const tokens = length * this.choices.length;
      output += tokens;
      yield event(this.chunk({ content: this.words(length) }, output), tokens);
    }
    yield* this.ending(output);
    yield { text: "data: [DONE]\n\n", tokens: 0 };
  }

  private *ending(output: number): Generator<Piece> {
    const usage = this.usage(output);
    const finish = this.chunk({}, output, this.finishReason);
    if (this.style === "deepseek") yield event({ ...finish, usage });
    else if (this.style === "groq") yield event({ ...finish, usage, x_groq: { usage } });
    else yield event(finish);
    if (this.usageAsked() && ["openai", "azure", "vllm"].includes(this.style)) {
      yield event({ ...this.head("chat.completion.chunk"), choices: [], usage });
    }
  }

  private chunk(delta: object, output: number, finishReason: string | null = null): object {
    const running = this.style === "vllm" || this.style === "gemini";
    const placeholder = this.usageAsked() && this.style !== "none" ? null : undefined;
    return {
      ...this.head("chat.completion.chunk"),
      choices: this.choices.map((index) => ({ index, delta, finish_reason: finishReason })),
      usage: running ? this.usage(output) : placeholder,
    };
  }

  private usage(output: number): object | null | undefined {
    if (this.style === "none") return undefined;
    if (this.style === "null") return null;
    const thinking = this.thinking * this.choices.length;
    const cached = this.behaviour.cachedTokens ?? 0;
    const totals = {
      prompt_tokens: this.promptTokens,
      completion_tokens: output,
      total_tokens: this.promptTokens + output,
    };
    if (this.style === "gemini") return { ...totals, completion_tokens: output - thinking };
    return {
      ...totals,
      prompt_tokens_details: { cached_tokens: cached },
      completion_tokens_details: { reasoning_tokens: thinking },
      ...(this.style === "deepseek" && {
        prompt_cache_hit_tokens: cached,
        prompt_cache_miss_tokens: this.promptTokens - cached,
      }),
    };
  }

  private head(object: string): object {
    const { model } = this.request;
    return { id: this.id, object, created: 1, model, service_tier: this.behaviour.serviceTier };
  }

  private usageAsked(): boolean {
    return this.request.stream_options?.include_usage === true;
  }

  private words(count: number): string {
    return (this.behaviour.word ?? WORD).repeat(count);
  }
}
