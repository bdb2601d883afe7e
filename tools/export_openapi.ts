// Writes the OpenAPI document. The gateway adds each route's role and its own version.
import { writeFileSync } from "node:fs";
import "./openapi/models.ts";
import "./openapi/usage.ts";
import "./openapi/accounts.ts";
import "./openapi/plans.ts";
import "./openapi/simulation.ts";
import "./openapi/ledger.ts";
import "./openapi/reconciliation.ts";
import "./openapi/incidents.ts";
import "./openapi/operations.ts";
import { paths } from "./openapi/routes.ts";
import { named } from "./openapi/schema.ts";

const document = {
  openapi: "3.1.0",
  info: {
    title: "weir",
    description:
      "An LLM gateway for rate limits, quotas and load shedding. Money is in dollars. " +
      "A route's x-role is the role that its key needs; an admin passes everywhere.",
    license: { name: "Apache 2.0", identifier: "Apache-2.0" },
  },
  security: [{ bearer: [] }, { header: [] }],
  paths,
  components: {
    securitySchemes: {
      bearer: { type: "http", scheme: "bearer" },
      header: { type: "apiKey", in: "header", name: "x-api-key" },
    },
    schemas: named,
  },
};

writeFileSync(process.argv[2], JSON.stringify(document));
