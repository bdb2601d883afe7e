import { useState } from "preact/hooks";
import { Chart } from "../shared/chart.tsx";
import { ActionButton, Field, FormButton, Select, Toggle } from "../shared/form.tsx";
import {
  compact,
  count,
  dollars,
  HOUR_MS,
  localTime,
  plural,
  quantity,
  sentence,
} from "../shared/format.ts";
import { useLoad, useSettled } from "../shared/load.ts";
import { Badge, Card, Empty, Loaded, Notice, Pairs } from "../shared/parts.tsx";
import { useApi } from "../shared/session.tsx";
import { type Column, Pager, Table } from "../shared/table.tsx";
import { type Gift, giftText, type PublicIncident } from "../usage/notices.tsx";
import { type Job, JobProgress, ReadProgress } from "./job.tsx";
import { OwnerLink } from "./owner-link.tsx";

interface Terms {
  strategy: string;
  percent?: number;
  days?: number;
}

type Amounts = Record<string, number>;

export interface Incident extends PublicIncident {
  public: boolean;
  models: string[];
  plans: string[];
  declared_at: string;
  compensation: (Terms & { expires_in?: string; ceiling?: Amounts | null }) | null;
  job: Job | null;
  compensated: number;
  given: Amounts;
}

interface Harm {
  requests: number;
  failed: number;
  refused: number;
  tokens: number;
  usd: number;
}

interface Owner extends Harm {
  scope: string;
  id: string;
  plan: string | null;
  times_baseline: number | null;
  receives: Gift[];
  nothing: string | null;
}

type PlanHarm = Harm & { plan: string | null; owners: number };

interface Impact {
  compensation: Terms;
  totals: Harm & { owners: number; given_nothing: number; gives: Amounts; over_ceiling: boolean };
  by_plan: PlanHarm[];
  by_hour: (PlanHarm & { hour: string })[];
  owners: Owner[];
  total_pages: number;
}

export const pathOf = ({ id }: { id: string }) => `/incidents/${encodeURIComponent(id)}`;

const STRATEGIES: Record<string, string> = {
  refund: "Returns exactly what was charged inside the incident.",
  reset: "Clears what was used in the affected quota periods.",
  proportional: "Grants a percentage of the monthly quota.",
  combined: "A reset for those who used more than the percentage, and a grant for the rest.",
  extension: "Prolongs the subscription.",
};

const NOTHING: Record<string, string> = {
  no_use: "no charge to return",
  no_quota: "no quota to add to",
  no_expiry: "no subscription that ends",
  too_new: "made too late",
  deleted: "deleted",
};

const amountsText = (amounts: Amounts) =>
  new Intl.ListFormat("en-GB").format(
    Object.entries(amounts).map(([unit, amount]) => quantity(amount, unit)),
  ) || "nothing";

function Receives({ receives, nothing }: Owner) {
  if (nothing) return <span class="warn small">Nothing: {NOTHING[nothing] ?? nothing}</span>;
  return (
    <ul class="small">
      {receives.map(giftText).map((text) => (
        <li key={text}>{text}</li>
      ))}
    </ul>
  );
}

const OWNER_COLUMNS: Column<Owner>[] = [
  {
    name: "Owner",
    cell: ({ scope, id, plan }) => (
      <>
        <OwnerLink kind={scope} id={id} />
        <small>{[sentence(scope), plan].filter(Boolean).join(" · ")}</small>
      </>
    ),
  },
  { name: "Tokens", look: "number minor", cell: (row) => count(row.tokens) },
  { name: "Charged", look: "number minor", cell: (row) => dollars(row.usd) },
  { name: "Refused", look: "number minor", cell: (row) => count(row.refused) },
  {
    name: "Against usual",
    look: "number minor",
    cell: (row) => (row.times_baseline === null ? undefined : `${compact(row.times_baseline)}×`),
  },
  { name: "Receives", look: "broad", cell: (row) => <Receives {...row} /> },
];

const PLAN_COLUMNS: Column<PlanHarm>[] = [
  { name: "Plan", cell: (row) => row.plan ?? "No plan" },
  { name: "Owners", look: "number", cell: (row) => count(row.owners) },
  { name: "Refused", look: "number", cell: (row) => count(row.refused) },
  { name: "Charged", look: "number", cell: (row) => dollars(row.usd) },
];

function HourChart({ by_hour, by_plan }: Impact) {
  const times = by_hour.map(({ hour }) => Date.parse(hour));
  const first = Math.min(...times);
  const length = by_hour.length && (Math.max(...times) - first) / HOUR_MS + 1;
  const series = by_plan.map(({ plan }, index) => {
    const values: number[] = Array(length).fill(0);
    for (const [place, row] of by_hour.entries()) {
      if (row.plan === plan) values[(times[place] - first) / HOUR_MS] += row.tokens;
    }
    return { name: plan ?? "No plan", colour: `--series-${index % 6}`, values };
  });
  const steps = Array.from({ length }, (_, step) =>
    localTime(new Date(first + step * HOUR_MS).toISOString(), { minute: undefined }),
  );
  return <Chart label="Tokens charged in each hour, by plan" {...{ series, steps }} />;
}

function Harms(impact: Impact) {
  const { owners, requests, failed, refused, tokens, usd } = impact.totals;
  return (
    <>
      <Pairs
        look="stats"
        items={[
          ["Owners affected", count(owners)],
          ["Requests", count(requests), `${count(failed)} failed`],
          ["Refused", count(refused)],
          ["Charged", dollars(usd), `${count(tokens)} tokens`],
        ]}
      />
      {owners > 0 && (
        <div class="columns">
          <Card title="Tokens by hour">
            <HourChart {...impact} />
          </Card>
          <Card title="By plan">
            <Table label="plans" columns={PLAN_COLUMNS} rows={impact.by_plan} />
          </Card>
        </div>
      )}
    </>
  );
}

const takesPercent = (strategy: string) => strategy === "proportional" || strategy === "combined";

function TermsFields({ terms, onChange }: { terms: Terms; onChange: (terms: Terms) => void }) {
  const choose = (strategy: string) =>
    onChange({
      strategy,
      percent: takesPercent(strategy) ? (terms.percent ?? 20) : undefined,
      days: strategy === "extension" ? (terms.days ?? 7) : undefined,
    });
  const number = (name: "percent" | "days") =>
    terms[name] !== undefined && (
      <Field
        label={sentence(name)}
        type="number"
        step="any"
        defaultValue={`${terms[name]}`}
        onInput={(event) => onChange({ ...terms, [name]: Number(event.currentTarget.value) })}
      />
    );
  return (
    <div class="fields">
      <Select
        label="Strategy"
        options={Object.keys(STRATEGIES)}
        initial={terms.strategy}
        onChange={choose}
      />
      {number("percent")}
      {number("days")}
    </div>
  );
}

interface Props {
  incident: Incident;
  onChange: () => void;
}

/** Applies the terms of the preview that is on show, and no others. */
function Apply({ incident, impact, onChange }: Props & { impact: Impact }) {
  const api = useApi();
  const { owners, given_nothing, gives, over_ceiling } = impact.totals;
  const compensation = { ...impact.compensation, ceiling: incident.compensation?.ceiling };
  const apply = () =>
    api.post(`${pathOf(incident)}/apply`, { compensation, background: true }).then(onChange);
  const summary = `gives ${amountsText(gives)} to ${plural(owners - given_nothing, "owner")}.`;
  return (
    <Notice tone={over_ceiling || given_nothing > 0 ? "warn" : "info"}>
      <span>
        <b>This {summary}</b> {given_nothing > 0 && `${count(given_nothing)} would get nothing.`}{" "}
        {over_ceiling && "That is over the incident's ceiling."}{" "}
        {!incident.to && "End the incident to apply it."}
      </span>
      {incident.to && (
        <FormButton
          label="Apply"
          look="primary"
          title="Apply the compensation?"
          action="Compensate"
          onSubmit={apply}
        >
          <p>
            The {compensation.strategy} strategy {summary} Each is compensated once, and sees a
            receipt. It cannot be undone.
          </p>
        </FormButton>
      )}
    </Notice>
  );
}

export function Compensation({ incident, onChange }: Props) {
  const api = useApi();
  const { job, compensation, compensated } = incident;
  const { strategy = "refund", percent, days } = compensation ?? {};
  const [chosen, setChosen] = useState<Terms>({ strategy, percent, days });
  const settled = useSettled(chosen, 250);
  const isFixed = compensated > 0 || job?.state === "running";
  const terms = isFixed ? { strategy, percent, days } : settled;
  const [{ only, page }, setView] = useState({ only: "", page: 1 });

  const path = `${pathOf(incident)}/impact`;
  const query = { ...terms, only, page, page_size: 25 };
  const subject = [query, incident.from, incident.to, incident.models, incident.plans, job?.state];
  const impact = useLoad(JSON.stringify(subject), () => api.get<Impact>(path, query));
  const download = () => api.download(path, { ...terms, format: "csv" }, `${incident.id}.csv`);
  const isReading = !impact.error && (impact.stale || !impact.data);
  const isCurrent = chosen === settled && !impact.stale;
  const mayApply =
    isCurrent && job?.state !== "running" && !(job?.state === "done" && compensated > 0);

  return (
    <>
      {impact.data && <Harms {...impact.data} />}
      <Card
        title="Compensation"
        note={STRATEGIES[isFixed ? strategy : chosen.strategy]}
        tools={
          <>
            {isFixed && <Badge tone="info">{sentence(strategy)}</Badge>}
            <Toggle
              label="Owners"
              options={[
                ["", "Everyone"],
                ["nothing", "Given nothing"],
              ]}
              value={only}
              onChange={(value) => setView({ only: value, page: 1 })}
            />
            <ActionButton label="CSV" job={download} />
          </>
        }
      >
        {!isFixed && <TermsFields terms={chosen} onChange={setChosen} />}
        {job && <JobProgress {...job} />}
        {isReading && job?.state !== "running" && <ReadProgress path={pathOf(incident)} />}
        {job?.state === "done" && (
          <Notice tone="good">
            Applied: {plural(compensated, "owner")} received {amountsText(incident.given)}.
          </Notice>
        )}
        <Loaded from={impact}>
          {(data) => (
            <>
              {mayApply && data.totals.owners > 0 && (
                <Apply {...{ incident, onChange }} impact={data} />
              )}
              <Table
                label="owners"
                columns={OWNER_COLUMNS}
                rows={data.owners}
                empty={
                  <Empty title="Nobody">
                    {only
                      ? "No affected owner is left with nothing."
                      : "No call was charged or refused in this range."}
                  </Empty>
                }
              />
              <Pager
                page={page}
                hasMore={page < data.total_pages}
                onChange={(to) => setView({ only, page: to })}
              />
            </>
          )}
        </Loaded>
      </Card>
    </>
  );
}
