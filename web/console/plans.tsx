import { Field, FormButton, listOf, Select, type Values } from "../shared/form.tsx";
import { sentence } from "../shared/format.ts";
import type { Limit } from "../shared/limits.ts";
import { useGet } from "../shared/load.ts";
import { Badge, Empty, Loaded, Page } from "../shared/parts.tsx";
import { useApi } from "../shared/session.tsx";
import { type Column, Table } from "../shared/table.tsx";
import { ModelsField, PRIORITIES } from "./account-form.tsx";
import { LimitList, LimitsEditor, limitsFrom } from "./limits-editor.tsx";

interface Plan {
  name: string;
  source: "api" | "config";
  limits: Limit[];
  models: string[];
  priority: string | null;
  timezone: string | null;
  warn_at: number[];
}

function PlanFields({ plan }: { plan?: Plan }) {
  return (
    <>
      {!plan && <Field label="Name" name="name" required />}
      <Select
        label="Highest priority"
        name="priority"
        options={PRIORITIES}
        initial={plan?.priority?.toLowerCase()}
      />
      <Field
        label="Time zone"
        name="timezone"
        hint="Where its days begin, such as Asia/Tokyo."
        defaultValue={plan?.timezone ?? ""}
      />
      <Field
        label="Warn at"
        name="warn_at"
        hint="Percentages, with commas."
        defaultValue={plan?.warn_at.join(", ")}
      />
      <ModelsField models={plan?.models} />
      <LimitsEditor limits={plan?.limits ?? []} hint="Each subscriber is counted separately." />
    </>
  );
}

const planFrom = (values: Values, plan?: Plan) => ({
  name: values.name,
  ...plan,
  priority: values.priority || null,
  timezone: values.timezone || null,
  warn_at: values.warn_at ? listOf(values.warn_at).map(Number) : null,
  models: listOf(values.models),
  limits: limitsFrom(values, plan?.limits ?? []),
});

function PlanActions({ plan, onChange }: { plan: Plan; onChange: () => void }) {
  const api = useApi();
  if (plan.source === "config") return <Badge>Config file</Badge>;
  const send = (method: string, body?: object) =>
    api.send(method, `/plans/${encodeURIComponent(plan.name)}`, { body }).then(onChange);
  return (
    <>
      <FormButton
        label="Edit"
        look="quiet"
        title={`Edit ${plan.name}`}
        action="Save"
        onSubmit={(values) => send("PUT", planFrom(values, plan))}
      >
        <PlanFields plan={plan} />
      </FormButton>
      <FormButton
        label="Delete"
        look="quiet"
        title={`Delete ${plan.name}?`}
        action="Delete"
        danger
        onSubmit={() => send("DELETE")}
      >
        <p>Only a plan that nobody is on can be deleted.</p>
      </FormButton>
    </>
  );
}

export function Plans() {
  const api = useApi();
  const plans = useGet<{ data: Plan[] }>("/plans");
  const create = (values: Values) => api.post("/plans", planFrom(values)).then(plans.reload);
  const columns: Column<Plan>[] = [
    { name: "Plan", cell: (plan) => <b>{plan.name}</b> },
    { name: "Limits", cell: (plan) => <LimitList limits={plan.limits} most={8} /> },
    { name: "Models", look: "minor", cell: (plan) => plan.models.join(", ") || "All" },
    {
      name: "Priority",
      look: "minor",
      cell: (plan) => plan.priority && sentence(plan.priority.toLowerCase()),
    },
    { name: "Time zone", look: "minor", cell: (plan) => plan.timezone },
    {
      name: "Actions",
      look: "unnamed",
      cell: (plan) => <PlanActions key={plan.name} plan={plan} onChange={plans.reload} />,
    },
  ];
  return (
    <Page
      title="Plans"
      note="Sets of limits. Editing one applies to the next call, and never clears use."
      tools={
        <FormButton
          label="New plan"
          look="primary"
          title="New plan"
          action="Create"
          onSubmit={create}
        >
          <PlanFields />
        </FormButton>
      }
    >
      <div class="card">
        <Loaded from={plans}>
          {({ data }) => (
            <Table
              label="plans"
              columns={columns}
              rows={data}
              empty={
                <Empty title="No plans yet">
                  A plan gives many keys, users or teams the same limits.
                </Empty>
              }
            />
          )}
        </Loaded>
      </div>
    </Page>
  );
}
