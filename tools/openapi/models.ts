import { area } from "./routes.ts";
import { anyOf, define, type Members, open } from "./schema.ts";

const route = area("Models");

define({
  AnthropicError: {
    type: "string",
    error: open({ type: "string", message: "string" }),
    "request_id?": "string?",
  },
  Model: {
    id: "string",
    object: "string",
    created: "integer",
    owned_by: "string",
    type: "string",
    display_name: "string",
    created_at: "time",
  },
});

const headers: Members = {
  "x-priority": "string # LOW, NORMAL or CRITICAL, up to the key's own",
  "x-session-id": "string",
  "Idempotency-Key": "string # A repeat gets the first answer, and is not charged",
  traceparent: "string # Passed to the provider",
};
const events = { "text/event-stream": "With stream: true, the provider's events" };
const providers = "object # The provider's own reply";

/** Bodies pass through, so only what weir itself needs is listed. */
function modelRoute(
  method: string,
  path: string,
  summary: string,
  members?: Members,
  streams = false,
): void {
  const ours = path.startsWith("/messages") ? "AnthropicError" : "Error";
  route(`${method} /v1${path}`, summary, {
    aliases: [path],
    headers,
    body:
      members && open({ model: "string", ...members, ...(streams && { "stream?": "boolean" }) }),
    reply: providers,
    text: streams ? events : {},
    error: anyOf(ours, providers),
  });
}

modelRoute("POST", "/chat/completions", "OpenAI's chat completion", { messages: "object[]" }, true);
modelRoute("POST", "/completions", "OpenAI's text completion", { prompt: "any" }, true);
modelRoute("POST", "/embeddings", "OpenAI's embeddings", { input: "any" });
modelRoute("POST", "/responses", "OpenAI's response", { "input?": "any" }, true);
modelRoute("POST", "/responses/compact", "Compact a conversation", { "input?": "any" });
modelRoute("POST", "/responses/input_tokens", "Count a response's input", { "input?": "any" });
modelRoute("GET", "/responses/{id}", "One of the key's stored responses", undefined, true);
modelRoute("DELETE", "/responses/{id}", "Delete a stored response");
modelRoute("POST", "/responses/{id}/cancel", "Cancel a background response");
modelRoute("GET", "/responses/{id}/input_items", "A stored response's input");
modelRoute(
  "POST",
  "/messages",
  "Anthropic's message",
  { messages: "object[]", max_tokens: "integer" },
  true,
);
modelRoute("POST", "/messages/count_tokens", "Count a message's input", { messages: "object[]" });

route("GET /v1/models", "The models that the key may call", {
  aliases: ["/models"],
  reply: { object: "string", data: "Model[]", has_more: "boolean" },
});
route("GET /v1/models/{id}", "One model", { aliases: ["/models/{id}"], reply: "Model" });
route("GET /model/info", "Deployments, with their prices and sizes", {
  aliases: ["/v1/model/info"],
  query: { litellm_model_id: "string" },
  reply: {
    data: [
      {
        model_name: "string",
        litellm_params: "Endpoint",
        model_info: {
          id: "string",
          db_model: "boolean",
          key: "string",
          litellm_provider: "string",
          max_tokens: "integer?",
          max_input_tokens: "integer?",
          max_output_tokens: "integer?",
          input_cost_per_token: "number?",
          output_cost_per_token: "number?",
          cache_read_input_token_cost: "number?",
          cache_creation_input_token_cost: "number?",
        },
      },
    ],
  },
});
