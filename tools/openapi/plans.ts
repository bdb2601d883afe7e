import { area, pageOf, paging } from "./routes.ts";
import { anyOf, define, type Members, optional } from "./schema.ts";
import { controls, limitFields, ownerName, stamps, subscription } from "./terms.ts";

const route = area("Plans and grants");

const planFields: Members = {
  ...controls,
  warn_at: "integer[]? # Percent",
  after_expiry: "string? # A plan",
};
export const planChanges = optional({ ...planFields, ...limitFields });
const grantFields: Members = {
  id: "string # A repeat changes nothing",
  unit: "Unit",
  amount: "number",
  ...optional({
    per: "string? # Only the quota of this period",
    models: "string[] # Only the quotas on just these models",
    duration: "string?",
    reason: "string?",
  }),
};

define({
  Plan: { name: "string", source: "config|api", limits: "Limit[]", ...planFields },
  Grant: {
    ...grantFields,
    ...stamps,
    owner: "Owner",
    starts_at: "time",
    expires_at: "time",
    expired: "boolean",
    used: "number",
    remaining: "number",
  },
});

route("GET /plans", "List plans", { reply: { data: "Plan[]" } });
route("POST /plans", "Make a plan", { body: { name: "string", ...planChanges }, reply: "Plan" });
route("GET /plans/{name}", "One plan", { reply: "Plan" });
route("PUT /plans/{name}", "Replace a plan, or make it", { body: planChanges, reply: "Plan" });
route("PATCH /plans/{name}", "Change a plan", { body: planChanges, reply: "Plan" });
route("DELETE /plans/{name}", "Delete a plan that is not in use", { reply: "Plan" });

const owner = anyOf("Key", "User", "Team", "Customer");
route("POST /subscriptions", "Change an owner's subscription, now or later", {
  body: {
    id: "string # A repeat changes nothing",
    ...ownerName,
    ...optional({
      ...subscription,
      at: "string",
      extend_by: "string # Such as 1mo",
      restart_cycle: "boolean",
    }),
  },
  reply: owner,
});
route("DELETE /subscriptions/{id}", "Cancel a change that is still to come", { reply: owner });

route("POST /grants", "Add allowance to an owner's quotas", {
  body: { ...grantFields, ...ownerName, "expires_at?": "string # In place of duration" },
  reply: "Grant",
});
route("GET /grants", "List grants", {
  query: { ...ownerName, ...paging, active: "boolean" },
  reply: pageOf("data", "Grant"),
});
route("GET /grants/{id}", "One grant", { reply: "Grant" });
