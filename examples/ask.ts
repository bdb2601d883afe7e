import { randomUUID } from "node:crypto";
import OpenAI from "openai";
import { withRetries } from "./retry.ts";

const client = new OpenAI({ maxRetries: 0 }); // Reads OPENAI_BASE_URL and OPENAI_API_KEY.
const request = { model: "gpt-4o", input: process.argv[2] };
const headers = { "idempotency-key": randomUUID() }; // The same for every attempt.

const { data, response } = await withRetries(() =>
  client.responses.create(request, { headers }).withResponse(),
);
console.log(data.output_text);
console.error(`cost: $${response.headers.get("x-litellm-response-cost")}`);
const warning = response.headers.get("x-weir-warning");
if (warning) console.error(`budget: ${warning}`);
