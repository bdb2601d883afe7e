import { Field, listOf, type Option, Select, type Values } from "../shared/form.tsx";
import type { Limit } from "../shared/limits.ts";
import { useGet } from "../shared/load.ts";
import { Loaded } from "../shared/parts.tsx";
import { LimitsEditor, limitsFrom } from "./limits-editor.tsx";

export type Kind = "key" | "user" | "team";

export interface Account {
  token?: string;
  key_alias?: string | null;
  key_name?: string | null;
  user_id?: string | null;
  user_alias?: string | null;
  user_email?: string | null;
  team_id?: string | null;
  team_alias?: string | null;
  expires?: string | null;
  blocked: boolean;
  spend: number;
  models: string[];
  limits: Limit[];
  effective_plan: string | null;
  effective_limits: Limit[];
  [field: string]: unknown;
}

interface TextField {
  name: string;
  label: string;
  hint?: string;
  when?: "new";
}

const TEXT_FIELDS: Record<Kind, TextField[]> = {
  key: [
    { name: "key_alias", label: "Alias" },
    { name: "duration", label: "Expires after", hint: "Such as 30d. Empty: never.", when: "new" },
    { name: "user_id", label: "User ID", hint: "An unknown user is created." },
    { name: "team_id", label: "Team ID" },
  ],
  user: [
    { name: "user_id", label: "User ID", hint: "Empty: a random one.", when: "new" },
    { name: "user_alias", label: "Name" },
    { name: "user_email", label: "Email" },
  ],
  team: [
    { name: "team_id", label: "Team ID", hint: "Empty: a random one.", when: "new" },
    { name: "team_alias", label: "Name" },
  ],
};

/** LiteLLM's ways of setting a limit. They show only on an account that uses them. */
const SHORTHAND = {
  rpm_limit: "Requests per minute",
  tpm_limit: "Tokens per minute",
  max_parallel_requests: "Calls at once",
  max_budget: "Budget in dollars",
  budget_duration: "Budget's period",
};

export const PRIORITIES: Option[] = [["", "Default"], "low", "normal", "critical"];
const ROLES: Option[] = [["", "Default"], "caller", "meter", "read_only", "admin"];

export function ModelsField({ models }: { models?: string[] }) {
  return (
    <Field
      label="Models"
      name="models"
      placeholder="All"
      hint="Names or * patterns, with commas."
      defaultValue={models?.join(", ")}
    />
  );
}

const textOf = (account: Account | undefined, name: string) => `${account?.[name] ?? ""}`;

export function AccountFields({ kind, account }: { kind: Kind; account?: Account }) {
  const plans = useGet<{ data: { name: string }[] }>("/plans");
  const shorthand = Object.entries(SHORTHAND)
    .map(([name, label]): TextField => ({ name, label }))
    .filter(({ name }) => textOf(account, name));
  const textField = ({ when: _, ...field }: TextField) => (
    <Field key={field.name} {...field} defaultValue={textOf(account, field.name)} />
  );
  return (
    <>
      {TEXT_FIELDS[kind].filter(({ when }) => !(when && account)).map(textField)}
      <Loaded from={plans}>
        {({ data }) => (
          <Select
            label="Plan"
            name="plan"
            options={[
              ["", account ? "None" : "Default"],
              ...data.map(({ name }) => [name, name] as const),
            ]}
            initial={textOf(account, "plan")}
          />
        )}
      </Loaded>
      <Select
        label="Highest priority"
        name="priority"
        options={PRIORITIES}
        initial={textOf(account, "priority").toLowerCase()}
      />
      {kind === "key" && (
        <Select label="Role" name="role" options={ROLES} initial={textOf(account, "role")} />
      )}
      <ModelsField models={account?.models} />
      {shorthand.map(textField)}
      <LimitsEditor
        limits={account?.limits ?? []}
        hint="Each replaces the plan's limit on the same thing."
      />
    </>
  );
}

/** Only what was changed is sent, so that another operator's edits to the rest stay. */
export function changesFrom(values: Values, account?: Account): Record<string, unknown> {
  const changes: Record<string, unknown> = {};
  for (const [name, text] of Object.entries(values)) {
    if (name.includes(" ") || name === "models" || text === textOf(account, name)) continue;
    const isNumber = name in SHORTHAND && text !== "" && Number.isFinite(Number(text));
    changes[name] = isNumber ? Number(text) : text || null;
  }
  const before = account?.limits ?? [];
  const models = listOf(values.models);
  const limits = limitsFrom(values, before);
  if (`${models}` !== `${account?.models ?? ""}`) changes.models = models;
  if (summaryOf(limits) !== summaryOf(before)) changes.limits = limits;
  return changes;
}

const summaryOf = (limits: Limit[]) =>
  JSON.stringify(
    limits.map((one) => [one.unit, one.per, one.limit, one.mode ?? "hard", one.models]),
  );
