import { area } from "./routes.ts";
import { define, mapOf, open, optional } from "./schema.ts";

const route = area("Operations");

define({
  Endpoint: {
    model: "string",
    ...optional({ api_base: "string?", api_version: "string?", error: "string" }),
  },
});

route("GET /load", "This node's load, queues, deployments and stores", {
  reply: {
    version: "string",
    time: "time",
    started_at: "time",
    leader: "boolean",
    load: {
      percent: "integer # The highest signal",
      shedding: "low|normal|critical[]",
      steps: { low: "integer", normal: "integer", critical: "integer" },
      signals: [{ name: "string", percent: "integer", value: "number", limit: "number?" }],
    },
    calls: {
      in_flight: "integer",
      served: "integer # Since started_at",
      failed: "integer",
      refused: mapOf("integer"),
    },
    queues: [{ model: "string", waiting: "integer", limit: "integer" }],
    deployments: [
      {
        id: "string",
        model_name: "string",
        provider: "string",
        model: "string",
        state: "healthy|throttled|failing",
        in_flight: "integer",
        failures_in_a_row: "integer",
        usual_seconds: "number",
      },
    ],
    stores: [{ name: "string", kind: "string", healthy: "boolean", backlog: "integer" }],
  },
});
route("GET /metrics", "This node's metrics", {
  aliases: ["/metrics/"],
  text: { "text/plain": "Prometheus's text format" },
});
route("GET /alerts", "Alerts, the newest first", {
  query: { limit: "integer", before: "string # An alert's id" },
  reply: {
    data: [open({ id: "string", type: "string", message: "string", created_at: "time" })],
    has_more: "boolean",
  },
});
route("GET /health", "Deployments, by how their last calls went", {
  query: { model: "string", model_id: "string" },
  reply: {
    healthy_endpoints: "Endpoint[]",
    unhealthy_endpoints: "Endpoint[]",
    healthy_count: "integer",
    unhealthy_count: "integer",
    probed: "boolean",
  },
});
route("GET /health/liveliness", "Whether the process answers", {
  aliases: ["/health/liveness"],
  reply: "string",
});
route("GET /health/readiness", "Whether it can take calls", {
  reply: open({ status: "string", db: "string" }),
  also: { 503: "It cannot" },
});
route("GET /ui", "The operator's console", {
  aliases: ["/ui/"],
  text: { "text/html": "It asks for a key" },
});
route("GET /openapi.json", "This document", {
  reply: open({ openapi: "string", paths: "object" }),
});
