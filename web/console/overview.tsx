import { useRef } from "preact/hooks";
import { Chart } from "../shared/chart.tsx";
import { count, duration, localTime, sentence } from "../shared/format.ts";
import { useLoad } from "../shared/load.ts";
import {
  Badge,
  Bar,
  Card,
  Empty,
  Loaded,
  Notice,
  Page,
  Pairs,
  type Tone,
} from "../shared/parts.tsx";
import { useApi } from "../shared/session.tsx";
import { type Column, Table } from "../shared/table.tsx";

interface Signal {
  name: string;
  percent: number;
  value: number;
  limit: number | null;
}

interface Deployment {
  id: string;
  model_name: string;
  provider: string;
  model: string;
  state: string;
  in_flight: number;
  failures_in_a_row: number;
  usual_seconds: number;
}

interface Node {
  version: string;
  time: string;
  started_at: string;
  load: {
    percent: number;
    shedding: string[];
    steps: { low: number; normal: number };
    signals: Signal[];
  };
  calls: { in_flight: number; served: number; failed: number; refused: Record<string, number> };
  queues: { model: string; waiting: number; limit: number }[];
  deployments: Deployment[];
  stores: { name: string; kind: string; healthy: boolean; backlog: number }[];
}

const SAMPLES = 60;
const SHED = "server_is_overloaded";
const OUTCOMES = [
  ["Served", "--series-0"],
  ["Refused", "--series-1"],
  ["Shed", "--warn-fill"],
  ["Failed", "--bad-fill"],
];

/** In the order of OUTCOMES. */
function totalsOf({ calls: { served, failed, refused } }: Node): number[] {
  const shed = refused[SHED] ?? 0;
  return [served, Object.values(refused).reduce((sum, part) => sum + part, 0) - shed, shed, failed];
}

/** Behind a balancer, readings come from several nodes. Only one node's may be subtracted. */
function useTraffic() {
  const api = useApi();
  const { lastOf, rates } = useRef({
    lastOf: new Map<string, Node>(),
    rates: new Map<string, number[][]>(),
  }).current;
  async function read() {
    const node = await api.get<Node>("/load");
    const last = lastOf.get(node.started_at) ?? node;
    const seconds = (Date.parse(node.time) - Date.parse(last.time)) / 1000;
    const before = totalsOf(last);
    const rate = totalsOf(node).map((total, index) =>
      seconds > 0 ? (total - before[index]) / seconds : 0,
    );
    const earlier = rates.get(node.started_at) ?? Array(SAMPLES).fill(OUTCOMES.map(() => 0));
    const samples: number[][] = [...earlier.slice(1), rate];
    lastOf.set(node.started_at, node);
    rates.set(node.started_at, samples);
    return { node, samples };
  }
  return useLoad("load", read, 1000);
}

const SIGNAL_NAMES: Record<string, string> = {
  calls: "Calls in flight",
  buffered_bytes: "Buffered bodies",
  descriptors: "Open files",
  loop_lag_seconds: "Event loop lag",
  ledger_lag_seconds: "Ledger lag",
};

function signalText({ name, value, limit }: Signal): string {
  if (limit === null) return duration(value * 1000);
  if (name === "buffered_bytes") return `${count(value / 1e6)} of ${count(limit / 1e6)} MB`;
  return `${count(value)} of ${count(limit)}`;
}

function Signals({ steps, signals }: Node["load"]) {
  const toneAt = (percent: number): Tone => {
    if (percent > steps.normal) return "bad";
    return percent > steps.low ? "warn" : "info";
  };
  return (
    <ul class="stack">
      {signals.map((signal) => {
        const label = SIGNAL_NAMES[signal.name] ?? sentence(signal.name);
        return (
          <li key={label} class="share">
            <span>{label}</span>
            <span class="muted">{signalText(signal)}</span>
            <Bar label={label} value={signal.percent} max={100} tone={toneAt(signal.percent)} />
          </li>
        );
      })}
    </ul>
  );
}

const HEALTH: Record<string, Tone> = { healthy: "good", throttled: "warn", failing: "bad" };
const Health = ({ state }: { state: string }) => (
  <Badge tone={HEALTH[state]}>{sentence(state)}</Badge>
);

const DEPLOYMENT_COLUMNS: Column<Deployment>[] = [
  {
    name: "Model",
    cell: (row) => (
      <>
        {row.model_name}
        <small>
          {row.provider}/{row.model}
        </small>
      </>
    ),
  },
  { name: "Deployment", look: "minor", cell: (row) => <code>{row.id.slice(0, 24)}</code> },
  { name: "Health", cell: (row) => <Health state={row.state} /> },
  { name: "In flight", look: "number", cell: (row) => count(row.in_flight) },
  { name: "Failures in a row", look: "number minor", cell: (row) => count(row.failures_in_a_row) },
  {
    name: "Usual time",
    look: "number minor",
    cell: (row) => (row.usual_seconds ? duration(row.usual_seconds * 1000) : undefined),
  },
];

const QUEUE_COLUMNS: Column<Node["queues"][number]>[] = [
  { name: "Model", cell: (row) => row.model },
  {
    name: "Fullness",
    cell: (row) => <Bar label={row.model} value={row.waiting} max={row.limit} />,
  },
  {
    name: "Waiting",
    look: "number",
    cell: (row) => `${count(row.waiting)} of ${count(row.limit)}`,
  },
];

const STORE_COLUMNS: Column<Node["stores"][number]>[] = [
  { name: "Store", cell: (row) => sentence(row.name) },
  { name: "Kind", cell: (row) => row.kind },
  { name: "Health", cell: (row) => <Health state={row.healthy ? "healthy" : "failing"} /> },
  { name: "Backlog", look: "number", cell: (row) => count(row.backlog) },
];

function NodeView({ node, samples }: { node: Node; samples: number[][] }) {
  const { load, calls, queues } = node;
  const [served, refused, shed, failed] = totalsOf(node);
  return (
    <>
      {load.shedding.length > 0 && (
        <Notice tone="warn">
          Overloaded: calls of {load.shedding.join(" and ")} priority are being shed.
        </Notice>
      )}
      <Pairs
        look="stats"
        items={[
          ["Load", `${load.percent}%`, load.shedding.length > 0 ? "Shedding" : "Not shedding"],
          [
            "In flight",
            count(calls.in_flight),
            `${count(queues.reduce((sum, { waiting }) => sum + waiting, 0))} queued`,
          ],
          ["Served", count(served), `${count(failed)} failed upstream`],
          ["Refused", count(refused), `${count(shed)} shed`],
        ]}
      />
      <div class="columns">
        <Card title="Calls a second" note="While this view has been open.">
          <Chart
            label="Calls a second, by outcome"
            steps={samples.map((_, index) => `−${SAMPLES - index} s`)}
            series={OUTCOMES.map(([name, colour], index) => ({
              name,
              colour,
              values: samples.map((rates) => rates[index]),
            }))}
          />
        </Card>
        <Card
          title="Load"
          note={`Low priority is shed above ${load.steps.low}% of any of these, and normal above ${load.steps.normal}%.`}
        >
          <Signals {...load} />
        </Card>
      </div>
      <Card title="Deployments">
        <Table
          label="deployments"
          columns={DEPLOYMENT_COLUMNS}
          rows={node.deployments}
          empty={<Empty title="No deployments">Add models to model_list in the config file.</Empty>}
        />
      </Card>
      <div class="columns">
        <Card title="Queues">
          <Table
            label="queues"
            columns={QUEUE_COLUMNS}
            rows={queues}
            empty={
              <Empty title="No call is waiting">
                Calls queue when a model's deployments are all busy.
              </Empty>
            }
          />
        </Card>
        <Card title="Stores">
          <Table label="stores" columns={STORE_COLUMNS} rows={node.stores} />
        </Card>
      </div>
    </>
  );
}

export function Overview() {
  const traffic = useTraffic();
  const node = traffic.data?.node;
  return (
    <Page
      title="Overview"
      note={node && `This node, since ${localTime(node.started_at)} · weir ${node.version}`}
    >
      <Loaded from={traffic}>{(data) => <NodeView {...data} />}</Loaded>
    </Page>
  );
}
