import { area, pageOf, paging, type Route } from "./routes.ts";
import { anyOf, define, type Members, mapOf, optional, orNull } from "./schema.ts";
import { controls, limitFields, stamps, subscription } from "./terms.ts";

const budgetFields: Members = { ...limitFields, soft_budget: "number? # Has no effect" };
const ownerFields: Members = {
  ...budgetFields,
  ...controls,
  ...subscription,
  budget_id: "string?",
  blocked: "boolean?",
  metadata: "object?",
};
const ownerRow: Members = {
  ...stamps,
  plan_changes: [
    {
      id: "string",
      at: "time",
      ...optional({ ...subscription, extend_by: "string", restart_cycle: "boolean" }),
    },
  ],
  litellm_budget_table: orNull(optional({ budget_id: "string", ...budgetFields, ...stamps })),
  ...optional({ effective_plan: "string?", effective_limits: "Limit[]", budget_reset_at: "time?" }),
  spend: "number # In the budget's window, or over all time",
  model_spend: mapOf("number"),
};

const keyFields: Members = {
  ...ownerFields,
  key_alias: "string?",
  user_id: "string?",
  team_id: "string?",
  tags: "string[]?",
  role: "caller|meter|read_only|admin?",
  key_type: "default|llm_api|management|read_only?",
};
const userFields: Members = {
  ...ownerFields,
  user_id: "string",
  user_email: "string?",
  user_alias: "string?",
  sso_user_id: "string?",
  user_role: "proxy_admin|proxy_admin_viewer|internal_user|internal_user_viewer?",
};
const teamFields: Members = {
  ...ownerFields,
  team_id: "string",
  team_alias: "string?",
  tags: "string[]?",
};
const customerFields: Members = { ...ownerFields, user_id: "string", alias: "string?" };

const keyNames: Members = {
  token: "string # The secret's SHA-256",
  token_id: "string",
  key_name: "string?",
  expires: "time?",
};
const key: Members = { ...keyFields, ...ownerRow, ...keyNames, ceilings: "object?" };
const user: Members = { ...userFields, ...ownerRow, teams: "string[]" };
const team: Members = { ...teamFields, ...ownerRow, members_with_roles: "Member[]" };
const member: Members = { user_id: "string", user_email: "string?", role: "string" };

define({
  Key: key,
  NamedKey: { ...key, key: "string # A new secret is shown only this once" },
  User: user,
  Team: team,
  Member: member,
  NewMember: optional(member),
  Customer: { ...customerFields, ...ownerRow, exclusive: "boolean", owner: "Owner?" },
  Budget: { budget_id: "string", ...budgetFields, ...stamps },
});

const duration = "string? # From now, such as 30d";
const aKey = "string # A secret, or its SHA-256";
const ownedKeys: Members = { keys: "Key[]", key_count: "integer" };

const keys = area("Keys");
const keyChanges = optional({ ...keyFields, duration });
const renewal = optional({ ...keyChanges, key: aKey, new_key: "string", grace_period: "string" });
keys("POST /key/generate", "Make a key", {
  body: { ...keyChanges, "key?": "string # A secret of your own" },
  reply: "NamedKey",
});
keys("POST /key/update", "Change a key", { body: { key: aKey, ...keyChanges }, reply: "NamedKey" });
keys("POST /key/regenerate", "Give a key a new secret", {
  aliases: ["/key/{key}/regenerate"],
  body: renewal,
  reply: "NamedKey",
});
keys("POST /key/block", "Block a key", { body: { key: aKey }, reply: "Key" });
keys("POST /key/unblock", "Unblock a key", { body: { key: aKey }, reply: "Key" });
keys("POST /key/delete", "Delete keys", {
  body: optional({ keys: "string[]", key_aliases: "string[]" }),
  reply: { deleted_keys: "string[]" },
});
keys("GET /key/info", "One key; by default the caller's", {
  query: { key: aKey },
  reply: { key: "string", info: "Key" },
});
keys("GET /key/list", "List keys", {
  query: {
    page: "integer",
    size: "integer # Up to 100",
    user_id: "string",
    team_id: "string",
    key_hash: "string",
    key_alias: "string",
    status: "string # `deleted` lists those",
    sort_by: "created_at|updated_at|token|key_alias",
    sort_order: "asc|desc",
    return_full_object: "boolean # Rows in place of hashes",
  },
  reply: {
    keys: [anyOf("string", "Key")],
    total_count: "integer",
    current_page: "integer",
    total_pages: "integer",
  },
});

const users = area("Users");
const firstKey: Members = { key_alias: "string?", team_id: "string?" };
users("POST /user/new", "Make a user, and by default a key for it", {
  body: optional({
    ...userFields,
    ...firstKey,
    duration,
    teams: "string[]",
    auto_create_key: "boolean",
  }),
  reply: { ...user, key: "string?", ...optional({ ...keyNames, ...firstKey }) },
});
users("POST /user/update", "Change a user, or make it", {
  body: optional(userFields),
  reply: { user_id: "string", data: "User" },
});
users("POST /user/delete", "Delete users and their keys", {
  body: { user_ids: "string[]" },
  reply: { deleted_users: "string[]" },
});
users("GET /user/info", "One user; by default the caller's", {
  query: { user_id: "string" },
  reply: { user_id: "string", user_info: "User", ...ownedKeys, teams: "Team[]" },
});
users("GET /user/list", "List users", {
  query: { ...paging, user_email: "string" },
  reply: pageOf("users", "User"),
});

const teams = area("Teams");
const aTeam: Members = { team_id: "string" };
teams("POST /team/new", "Make a team", {
  body: optional({ ...teamFields, members_with_roles: "NewMember[]" }),
  reply: "Team",
});
teams("POST /team/update", "Change a team", {
  body: { ...optional(teamFields), ...aTeam },
  reply: { ...aTeam, data: "Team" },
});
teams("POST /team/block", "Block a team", { body: aTeam, reply: "Team" });
teams("POST /team/unblock", "Unblock a team", { body: aTeam, reply: "Team" });
teams("POST /team/member_add", "Add members", {
  body: { ...aTeam, member: anyOf("NewMember", "NewMember[]") },
  reply: { ...team, updated_users: "User[]" },
});
teams("POST /team/member_delete", "Remove a member, with its keys in the team", {
  body: { ...aTeam, "user_id?": "string", "user_email?": "string" },
  reply: "Team",
});
teams("POST /team/delete", "Delete teams and their keys", {
  body: { team_ids: "string[]" },
  reply: { deleted_teams: "string[]" },
});
teams("GET /team/info", "One team", {
  query: aTeam,
  needs: ["team_id"],
  reply: { ...aTeam, team_info: "Team", team_memberships: [{ ...member, ...aTeam }], ...ownedKeys },
});
teams("GET /team/list", "List teams", { query: { ...paging, user_id: "string" }, reply: "Team[]" });

const whose: Members = { team_id: "string", owner_user_id: "string", owner_key: aKey };
const aCustomer: Members = { ...optional({ ...customerFields, ...whose }), user_id: "string" };
const someCustomers: Members = { user_ids: "string[]", ...optional(whose) };
const blocking = { body: someCustomers, reply: { blocked_users: "Customer[]" } };
for (const [line, summary, route] of [
  ["POST /customer/new", "Register a customer", { body: aCustomer, reply: "Customer" }],
  ["POST /customer/update", "Change a customer", { body: aCustomer, reply: "Customer" }],
  ["POST /customer/block", "Block customers", blocking],
  ["POST /customer/unblock", "Unblock customers", blocking],
  [
    "POST /customer/delete",
    "Delete customers",
    { body: someCustomers, reply: { deleted_customers: "integer", message: "string" } },
  ],
  [
    "GET /customer/info",
    "One customer",
    { query: { end_user_id: "string", ...whose }, needs: ["end_user_id"], reply: "Customer" },
  ],
  ["GET /customer/list", "List customers", { query: { ...paging, ...whose }, reply: "Customer[]" }],
] satisfies [string, string, Route][]) {
  area("Customers")(line, summary, {
    ...route,
    aliases: [line.replace(/.* \/customer/, "/end_user")],
  });
}

const budgets = area("Budgets");
budgets("POST /budget/new", "Make a set of limits", {
  body: optional({ budget_id: "string", ...budgetFields }),
  reply: "Budget",
});
budgets("POST /budget/update", "Change one", {
  body: { budget_id: "string", ...optional(budgetFields) },
  reply: "Budget",
});
budgets("POST /budget/delete", "Delete one that is not in use", {
  body: { id: "string" },
  reply: "Budget",
});
budgets("POST /budget/info", "Those named", { body: { budgets: "string[]" }, reply: "Budget[]" });
budgets("GET /budget/list", "List them", { query: paging, reply: "Budget[]" });

const accounts = area("Accounts");
accounts("POST /accounts/search", "Find keys, users or teams", {
  body: {
    kind: "key|user|team",
    ...optional({ text: "string", before: "integer? # The last reply's `next`", limit: "integer" }),
  },
  reply: { data: [anyOf("Key", "User", "Team")], next: "integer?" },
});
accounts("GET /audit", "Changes to accounts, the newest first", {
  query: {
    ...paging,
    object_id: "string",
    action: "string",
    changed_by: "string",
    changed_by_api_key: "string",
  },
  reply: pageOf("audit_logs", {
    id: "integer",
    updated_at: "time",
    changed_by: "string",
    changed_by_api_key: "string?",
    action: "string",
    object_type: "string",
    object_id: "string",
    before_value: "object",
    updated_values: "object",
  }),
});
