import { useState } from "preact/hooks";
import { Check, Field, FormButton, listOf, Select, type Values } from "../shared/form.tsx";
import {
  ago,
  count,
  fromInput,
  HOUR_MS,
  localTime,
  sentence,
  timeRange,
  toInput,
} from "../shared/format.ts";
import { useGet } from "../shared/load.ts";
import { Badge, Card, Empty, Loaded, Page, Pairs } from "../shared/parts.tsx";
import { useApi } from "../shared/session.tsx";
import { type Column, Pager, Table } from "../shared/table.tsx";
import { Compensation, type Incident, pathOf } from "./compensation.tsx";
import { useJob } from "./job.tsx";
import { goTo, linkTo, type Place } from "./place.ts";

const STATUSES = ["investigating", "identified", "monitoring", "resolved"];

function Status({ status }: { status: string }) {
  return <Badge tone={status === "resolved" ? "good" : "warn"}>{sentence(status)}</Badge>;
}

function IncidentFields({ incident }: { incident?: Incident }) {
  return (
    <>
      <Field label="Title" name="title" defaultValue={incident?.title} required wide />
      <Field
        label="Notice"
        name="notice"
        hint="Shown to callers, on /status and /usage."
        defaultValue={incident?.notice ?? ""}
        wide
      />
      <Field
        label="From"
        name="from"
        type="datetime-local"
        hint="In your time zone."
        defaultValue={toInput(incident?.from ?? ago(HOUR_MS))}
        required
      />
      <Field
        label="To"
        name="to"
        type="datetime-local"
        hint="Empty while it lasts."
        defaultValue={incident?.to ? toInput(incident.to) : ""}
      />
      <Field
        label="Models"
        name="models"
        placeholder="All"
        defaultValue={incident?.models.join(", ")}
      />
      <Field
        label="Plans"
        name="plans"
        placeholder="All"
        defaultValue={incident?.plans.join(", ")}
      />
      <Check
        name="private"
        label="Keep it off the status page"
        checked={incident?.public === false}
      />
    </>
  );
}

function incidentFrom(values: Values, incident?: Incident) {
  // The form shows minutes, so a time that was not edited keeps its seconds.
  const time = (name: "from" | "to") => {
    const old = incident?.[name];
    return old && toInput(old) === values[name] ? old : (fromInput(values[name]) ?? null);
  };
  return {
    title: values.title,
    notice: values.notice || null,
    public: !values.private,
    from: time("from"),
    to: time("to"),
    models: listOf(values.models),
    plans: listOf(values.plans),
  };
}

function Updates({ incident, onChange }: { incident: Incident; onChange: () => void }) {
  const api = useApi();
  const post = (values: Values) => api.post(`${pathOf(incident)}/updates`, values).then(onChange);
  return (
    <Card
      title="What callers are told"
      note={incident.public ? incident.notice : "Nothing: it is kept off the status page."}
      tools={
        <FormButton label="Post an update" title="Post an update" action="Post" onSubmit={post}>
          <Field label="Message" name="message" required wide />
          <Select label="Status" name="status" options={STATUSES} initial={incident.status} />
        </FormButton>
      }
    >
      {incident.updates.length > 0 && (
        <ul class="rows">
          {incident.updates.map(({ at, status, message }, index) => (
            <li key={index}>
              <p class="tools">
                {status && <Status status={status} />} <small>{localTime(at)}</small>
              </p>
              <p>{message}</p>
            </li>
          ))}
        </ul>
      )}
    </Card>
  );
}

function IncidentPage({ id }: { id: string }) {
  const api = useApi();
  const loading = useJob<Incident>(pathOf({ id }), ({ job }) => job);
  const edit = (body: object) => api.send("PATCH", pathOf({ id }), { body }).then(loading.reload);
  return (
    <Loaded from={loading}>
      {(incident) => (
        <Page
          title={incident.title}
          note={timeRange(incident.from, incident.to)}
          tools={
            <>
              <FormButton
                label="Edit"
                title="Edit the incident"
                action="Save"
                onSubmit={(values) => edit(incidentFrom(values, incident))}
              >
                <IncidentFields incident={incident} />
              </FormButton>
              {!incident.to && (
                <FormButton
                  label="End it now"
                  look="primary"
                  title="End the incident now?"
                  action="End"
                  onSubmit={() => edit({ to: ago(0) })}
                >
                  <p>Later calls will not count as affected, and it can then be compensated.</p>
                </FormButton>
              )}
            </>
          }
        >
          <div class="card">
            <Pairs
              look="facts"
              items={[
                ["Status", <Status key="status" status={incident.status} />],
                ["ID", incident.id],
                ["Models", incident.models.join(", ") || "All"],
                ["Plans", incident.plans.join(", ") || "All"],
                ["Declared", localTime(incident.declared_at)],
              ]}
            />
          </div>
          <Updates incident={incident} onChange={loading.reload} />
          <Compensation incident={incident} onChange={loading.reload} />
        </Page>
      )}
    </Loaded>
  );
}

function compensationText({ job, compensated }: Incident): string {
  if (!job) return "Not yet";
  return job.state === "done" ? `${count(compensated)} compensated` : sentence(job.state);
}

const COLUMNS: Column<Incident>[] = [
  {
    name: "Incident",
    cell: ({ id, title, from, to }) => (
      <>
        <a href={linkTo("incidents", { id })}>{title}</a>
        <small>{timeRange(from, to)}</small>
      </>
    ),
  },
  { name: "Plans", look: "minor", cell: (row) => row.plans.join(", ") || "All" },
  { name: "Compensation", look: "minor", cell: compensationText },
  { name: "Status", look: "number", cell: (row) => <Status status={row.status} /> },
];

function IncidentList() {
  const api = useApi();
  const [page, setPage] = useState(1);
  const list = useGet<{ data: Incident[]; total_pages: number }>("/incidents", { page });
  async function declare(values: Values) {
    const { id } = await api.post<Incident>("/incidents", incidentFrom(values));
    goTo("incidents", { id });
  }
  return (
    <Page
      title="Incidents"
      note="Declare one, preview its impact, then compensate those who were wronged."
      tools={
        <FormButton
          label="Declare an incident"
          look="primary"
          title="Declare an incident"
          action="Declare"
          onSubmit={declare}
        >
          <IncidentFields />
        </FormButton>
      }
    >
      <div class="card">
        <Loaded from={list}>
          {({ data, total_pages }) => (
            <>
              <Table
                label="incidents"
                columns={COLUMNS}
                rows={data}
                empty={
                  <Empty title="No incidents">
                    Declaring one tells callers, and changes no quota until you apply it.
                  </Empty>
                }
              />
              <Pager page={page} hasMore={page < total_pages} onChange={setPage} />
            </>
          )}
        </Loaded>
      </div>
    </Page>
  );
}

export const Incidents = ({ query: { id } }: Place) =>
  id ? <IncidentPage id={id} /> : <IncidentList />;
