import { useState } from "preact/hooks";
import type { Api, Query } from "../shared/api.ts";
import { Dialog, Field, Form, Select, type Values } from "../shared/form.tsx";
import { count, dollars, exactTime, fromInput } from "../shared/format.ts";
import { useGet } from "../shared/load.ts";
import { Empty, Loaded, Page, Pairs } from "../shared/parts.tsx";
import { useApi } from "../shared/session.tsx";
import { CALL_COLUMNS, type LogPage, type LogRow, Outcome, took } from "../shared/spend-log.tsx";
import { type Column, Pager, Table } from "../shared/table.tsx";
import type { Matches } from "./accounts.tsx";
import { OwnerLink } from "./owner-link.tsx";
import type { Place } from "./place.ts";

/** A pasted key is turned into its hash first, since filters go in a URL. */
async function keyFilter(api: Api, text: string): Promise<Query> {
  if (text === "" || text === "master_key" || /^[0-9a-f]{64}$/.test(text)) return { api_key: text };
  const { data } = await api.post<Matches>("/accounts/search", { kind: "key", text, limit: 2 });
  if (data.length === 1) return { api_key: data[0].token };
  if (data.length === 0) throw new Error("No key matches that.");
  return { key_alias: text };
}

function Filters({
  initial,
  onChange,
}: {
  initial: Place["query"];
  onChange: (filters: Query) => void;
}) {
  const api = useApi();
  async function apply({ api_key, start_date, end_date, ...rest }: Values) {
    const times = { start_date: fromInput(start_date), end_date: fromInput(end_date) };
    onChange({ ...rest, ...times, ...(await keyFilter(api, api_key)) });
  }
  const text = (name: string, label: string, placeholder?: string) => (
    <Field {...{ name, label, placeholder }} defaultValue={initial[name]} />
  );
  return (
    <details class="card filters" open={innerWidth > 720}>
      <summary>Filters</summary>
      <Form action="Filter" onSubmit={apply}>
        {text("api_key", "Key", "Alias, hash or key")}
        {text("user_id", "User ID")}
        {text("team_id", "Team ID")}
        {text("end_user", "Customer")}
        {text("model", "Model")}
        {text("request_id", "Request ID", "weir's or the provider's")}
        <Select label="Status" name="status_filter" options={[["", "Any"], "success", "failure"]} />
        <Field label="Cost at least ($)" name="min_spend" type="number" min={0} step="any" />
        <Field label="From" name="start_date" type="datetime-local" />
        <Field label="To" name="end_date" type="datetime-local" />
      </Form>
    </details>
  );
}

const keyLink = ({ api_key }: LogRow) => <OwnerLink kind="key" id={api_key} />;

function Details({ row, onClose }: { row: LogRow; onClose: () => void }) {
  return (
    <Dialog title={`Request of ${exactTime(row.startTime)}`} onClose={onClose}>
      <code class="secret">{row.request_id}</code>
      <Pairs
        look="facts"
        items={[
          ["Outcome", <Outcome key="outcome" row={row} />],
          ["Model", row.model],
          ["Took", took(row)],
          ["Input tokens", count(row.prompt_tokens), `${count(row.cached_tokens)} cached`],
          [
            "Output tokens",
            count(row.completion_tokens),
            `${count(row.reasoning_tokens)} reasoning`,
          ],
          ["Cost", dollars(row.spend)],
          ["Dollars a million tokens", row.price],
          ["Key", keyLink(row)],
          ["User", row.user],
          ["Team", row.team_id],
          ["Customer", row.end_user],
          ["Plan", row.plan],
          ["Session", row.session_id],
          ["Deployment", row.model_id],
          ["Provider's ID", row.provider_id],
        ]}
      />
      <div class="actions">
        <button type="button" onClick={onClose}>
          Close
        </button>
      </div>
    </Dialog>
  );
}

export function Requests({ query }: Place) {
  const [{ filters, page }, setSearch] = useState({ filters: query as Query, page: 1 });
  const log = useGet<LogPage>("/spend/logs/v2", { ...filters, page, page_size: 25, count: false });
  const [opened, setOpened] = useState<LogRow>();
  function filter(chosen: Query) {
    setSearch({ filters: chosen, page: 1 });
    log.reload();
  }
  const time = (row: LogRow) => (
    <button type="button" class="quiet" onClick={() => setOpened(row)}>
      {exactTime(row.startTime)}
    </button>
  );
  const columns: Column<LogRow>[] = [
    { name: "Time", look: "fit", cell: time },
    { name: "Key", look: "minor", cell: keyLink },
    { name: "User", look: "minor", cell: (row) => row.user },
    ...CALL_COLUMNS,
  ];
  return (
    <Page
      title="Requests"
      note="Every entry in the ledger, newest first. No prompt or response is kept."
    >
      <Filters initial={query} onChange={filter} />
      <div class="card">
        <Loaded from={log}>
          {({ data, has_more }) => (
            <>
              <Table
                label="requests"
                columns={columns}
                rows={data}
                empty={
                  <Empty title="No requests match">
                    Refused calls are not charged, so they are not here.
                  </Empty>
                }
              />
              <Pager
                page={page}
                hasMore={has_more}
                onChange={(to) => setSearch({ filters, page: to })}
              />
            </>
          )}
        </Loaded>
      </div>
      {opened && <Details row={opened} onClose={() => setOpened(undefined)} />}
    </Page>
  );
}
