import { useState } from "preact/hooks";
import { Toggle } from "../shared/form.tsx";
import { ago, count, DAY_MS, dollars, sentence, shortHash } from "../shared/format.ts";
import { useLoad } from "../shared/load.ts";
import { Bar, Empty, Loaded, Page } from "../shared/parts.tsx";
import { useApi } from "../shared/session.tsx";
import { type Column, Table } from "../shared/table.tsx";
import { OwnerLink } from "./owner-link.tsx";

type Measure = "spend" | "tokens" | "requests";
type Spender = { id: string; alias: string | null; deleted: boolean } & Record<Measure, number>;

const KINDS = ["key", "user", "team", "customer"].map(
  (kind) => [kind, `${sentence(kind)}s`] as const,
);
const RANGES = [
  ["1", "24 hours"],
  ["7", "7 days"],
  ["30", "30 days"],
] as const;

function Ranking({ by, measure, rows }: { by: string; measure: Measure; rows: Spender[] }) {
  const nameOf = (row: Spender) => row.alias ?? shortHash(row.id);
  const columns: Column<Spender>[] = [
    {
      name: sentence(by),
      cell: (row) => (
        <>
          <OwnerLink kind={by} id={row.id} name={nameOf(row)} />{" "}
          {row.deleted && <small>Deleted</small>}
        </>
      ),
    },
    {
      name: "Against the top",
      look: "minor broad",
      cell: (row) => <Bar label={nameOf(row)} value={row[measure]} max={rows[0][measure]} />,
    },
    { name: "Requests", look: "number", cell: (row) => count(row.requests) },
    { name: "Tokens", look: "number", cell: (row) => count(row.tokens) },
    { name: "Spend", look: "number", cell: (row) => dollars(row.spend) },
  ];
  const empty = <Empty title={`No ${by} was charged in this time`}>Try a longer one.</Empty>;
  return <Table label="spenders" {...{ columns, rows, empty }} />;
}

export function Spenders() {
  const api = useApi();
  const [choice, setChoice] = useState({ by: "key", days: "1", sort_by: "spend" });
  const top = useLoad(JSON.stringify(choice), async () => {
    const { by, days, sort_by } = choice;
    const from = ago(Number(days) * DAY_MS);
    const { data } = await api.get<{ data: Spender[] }>("/spend/top", {
      by,
      from,
      sort_by,
      limit: 50,
    });
    return { by, measure: sort_by as Measure, rows: data };
  });
  const toggle = (name: keyof typeof choice) => ({
    value: choice[name],
    onChange: (value: string) => setChoice({ ...choice, [name]: value }),
  });
  return (
    <Page
      title="Top spenders"
      note="From the ledger, net of refunds, corrections and compensation."
    >
      <div class="card">
        <div class="heading">
          <Toggle label="Who" options={KINDS} {...toggle("by")} />
          <Toggle label="Over" options={RANGES} {...toggle("days")} />
          <Toggle
            label="Ranked by"
            options={["spend", "tokens", "requests"]}
            {...toggle("sort_by")}
          />
        </div>
        <Loaded from={top}>{(data) => <Ranking {...data} />}</Loaded>
      </div>
    </Page>
  );
}
