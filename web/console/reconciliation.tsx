import { useState } from "preact/hooks";
import type { RequestOptions } from "../shared/api.ts";
import { Check, Field, FormButton, Select, type Values } from "../shared/form.tsx";
import {
  count,
  dollars,
  fromInput,
  localTime,
  plural,
  sentence,
  timeRange,
} from "../shared/format.ts";
import { useGet } from "../shared/load.ts";
import { Badge, Card, Empty, Loaded, Notice, Page, Pairs } from "../shared/parts.tsx";
import { useApi } from "../shared/session.tsx";
import { type Column, Pager, Table } from "../shared/table.tsx";
import { type Job, JobProgress, useJob } from "./job.tsx";

interface Sum {
  count: number;
  tokens: number;
  usd: number;
}

interface Finding {
  kind: string;
  message: string;
  line: number | null;
  request_id: string | null;
  model: string | null;
  charged: { usd: number | null } | null;
  expected: { usd: number | null } | null;
}

interface Report extends Job {
  id: string;
  source: string;
  trigger: string;
  started_at: string;
  from: string | null;
  to: string | null;
  apply: boolean;
  clean: boolean | null;
  checked: { rows: number; entries: number };
  counts: Record<string, number>;
  overcharged: Sum;
  undercharged: Sum;
  booked: Sum;
  notes: string[];
  findings: Finding[];
  findings_omitted: number;
}

/** A run that was asked for here, which can be sent again to book what it found. */
interface Run extends RequestOptions {
  path: string;
}

const FINDINGS_A_PAGE = 25;
const SOURCES: Record<string, string> = {
  ledger: "Inside check",
  openai_export: "OpenAI export",
  anthropic_export: "Anthropic export",
  reprice: "Repricing",
};
const sourceOf = ({ source }: Report) => SOURCES[source] ?? sentence(source);
const problemsIn = ({ counts }: Report) =>
  Object.values(counts).reduce((sum, part) => sum + part, 0);

function Result({ report }: { report: Report }) {
  if (report.state === "running") return <Badge tone="info">Running</Badge>;
  if (report.state === "failed") return <Badge tone="bad">Failed</Badge>;
  if (report.clean) return <Badge tone="good">Clean</Badge>;
  if (report.booked.count > 0)
    return <Badge tone="info">{count(report.booked.count)} booked</Badge>;
  return <Badge tone="warn">{plural(problemsIn(report), "finding")}</Badge>;
}

const money = (side: Finding["charged"]) => (side?.usd == null ? undefined : dollars(side.usd));

const FINDING_COLUMNS: Column<Finding>[] = [
  {
    name: "Finding",
    cell: ({ kind, message, line, request_id, model }) => (
      <>
        <b>{sentence(kind)}.</b> {message}
        <small>{[line && `Line ${line}`, request_id, model].filter(Boolean).join(" · ")}</small>
      </>
    ),
  },
  { name: "Charged", look: "number minor", cell: (row) => money(row.charged) },
  { name: "Expected", look: "number minor", cell: (row) => money(row.expected) },
];

function Findings({ report }: { report: Report }) {
  const [page, setPage] = useState(1);
  const { checked, findings, findings_omitted, notes } = report;
  const sum = (name: string, { count: calls, tokens, usd }: Sum) =>
    [name, dollars(usd), `${plural(calls, "finding")} · ${count(tokens)} tokens`] as const;
  return (
    <>
      <Pairs
        look="stats"
        items={[
          [
            "Entries checked",
            count(checked.entries),
            checked.rows > 0 && `against ${plural(checked.rows, "row")}`,
          ],
          sum("Overcharged", report.overcharged),
          sum("Undercharged", report.undercharged),
          sum("Booked", report.booked),
        ]}
      />
      {notes.map((note) => (
        <Notice key={note} tone="info">
          {note}
        </Notice>
      ))}
      <Table
        label="findings"
        columns={FINDING_COLUMNS}
        rows={findings.slice((page - 1) * FINDINGS_A_PAGE, page * FINDINGS_A_PAGE)}
        empty={
          report.clean && (
            <Empty title="Everything agrees">No call was found to be charged wrongly.</Empty>
          )
        }
      />
      {findings_omitted > 0 && (
        <small>{count(findings_omitted)} more are counted, but not listed.</small>
      )}
      <Pager page={page} hasMore={page * FINDINGS_A_PAGE < findings.length} onChange={setPage} />
    </>
  );
}

function ReportCard({ id, onBook }: { id: string; onBook?: (values: Values) => Promise<void> }) {
  const loading = useJob<Report>(`/reconcile/${id}`, (report) => report);
  return (
    <Loaded from={loading}>
      {(report) => (
        <Card
          title={`${sourceOf(report)} of ${localTime(report.started_at)}`}
          note={report.from && `Covers ${timeRange(report.from, report.to)}`}
          tools={
            <>
              <Result report={report} />
              {onBook && report.clean === false && !report.apply && (
                <FormButton
                  label="Book corrections"
                  look="primary"
                  title="Book the corrections?"
                  action="Book"
                  onSubmit={onBook}
                >
                  <p>
                    Overcharges of {dollars(report.overcharged.usd)} are returned as new ledger
                    entries. Doing it again books nothing twice.
                  </p>
                  <Check
                    name="undercharges"
                    label={`Also charge the ${dollars(report.undercharged.usd)} that was undercharged`}
                  />
                </FormButton>
              )}
            </>
          }
        >
          <JobProgress {...report} />
          {report.state === "done" && <Findings report={report} />}
        </Card>
      )}
    </Loaded>
  );
}

function RangeFields({ hint, required }: { hint?: string; required?: boolean }) {
  return (
    <>
      <Field label="From" name="from" type="datetime-local" hint={hint} required={required} />
      <Field label="To" name="to" type="datetime-local" required={required} />
    </>
  );
}

function StartButtons({ onStart }: { onStart: (run: Run) => Promise<void> }) {
  const rangeOf = ({ from, to }: Values) => ({ from: fromInput(from), to: fromInput(to) });
  function check(values: Values, data: FormData) {
    const query = { ...rangeOf(values), date_order: values.date_order };
    return onStart({ path: "/reconcile", query, body: data.get("file") ?? undefined });
  }
  function reprice(values: Values) {
    return onStart({
      path: "/reconcile/reprice",
      body: { ...rangeOf(values), model: values.model },
    });
  }
  return (
    <>
      <FormButton
        label="Check the ledger"
        title="Check weir against itself"
        action="Check"
        onSubmit={check}
      >
        <p>
          Compares what was metered with what was charged, and the ledger with its sums and
          counters.
        </p>
        <RangeFields hint="Empty: the last 24 hours." />
      </FormButton>
      <FormButton label="Reprice" title="Reprice a model" action="Preview" onSubmit={reprice}>
        <p>
          Shows what its calls would have cost at the prices now in force. Nothing is booked yet.
        </p>
        <Field label="Model" name="model" required wide />
        <RangeFields required />
      </FormButton>
      <FormButton
        label="Upload a file"
        look="primary"
        title="Compare with a file"
        action="Compare"
        onSubmit={check}
      >
        <Field
          label="File"
          name="file"
          type="file"
          hint="A per-request log in CSV or JSON Lines, or a usage export from OpenAI or Anthropic. Nothing is booked yet."
          required
          wide
        />
        <RangeFields hint="Empty: what the file covers." />
        <Select
          label="Dates such as 01/02/2027"
          name="date_order"
          options={[["", "The file has none"], "day_first", "month_first"]}
        />
      </FormButton>
    </>
  );
}

export function Reconciliation() {
  const api = useApi();
  const reports = useGet<{ data: Report[] }>("/reconcile", {}, 3000);
  const [shown, setShown] = useState<{ id: string; run?: Run }>();

  async function start(run: Run, options: object = {}) {
    const more = { ...options, background: true };
    const sent = run.query
      ? { ...run, query: { ...run.query, ...more } }
      : { body: { ...(run.body as object), ...more } };
    const { id } = await api.send<Report>("POST", run.path, sent);
    setShown({ id, run });
    reports.reload();
  }
  const run = shown?.run;
  const book =
    run &&
    (({ undercharges }: Values) => start(run, { apply: true, undercharges: !!undercharges }));

  const open = (report: Report) => (
    <button type="button" class="quiet" onClick={() => setShown({ id: report.id })}>
      {localTime(report.started_at)}
    </button>
  );
  const columns: Column<Report>[] = [
    { name: "Started", look: "fit", cell: open },
    {
      name: "Kind",
      cell: (row) => `${sourceOf(row)}${row.trigger === "schedule" ? ", scheduled" : ""}`,
    },
    { name: "Entries", look: "number minor", cell: (row) => count(row.checked.entries) },
    { name: "Overcharged", look: "number minor", cell: (row) => dollars(row.overcharged.usd) },
    { name: "Undercharged", look: "number minor", cell: (row) => dollars(row.undercharged.usd) },
    { name: "Result", look: "number", cell: (report) => <Result report={report} /> },
  ];
  return (
    <Page
      title="Reconciliation"
      note="Finds calls that were charged wrongly, and puts them right."
      tools={<StartButtons onStart={start} />}
    >
      {shown && <ReportCard key={shown.id} id={shown.id} onBook={book} />}
      <Card title="Recent reports">
        <Loaded from={reports}>
          {({ data }) => (
            <Table
              label="reports"
              columns={columns}
              rows={data}
              empty={
                <Empty title="No reports yet">
                  Check the ledger, or upload a log to compare it with.
                </Empty>
              }
            />
          )}
        </Loaded>
      </Card>
    </Page>
  );
}
