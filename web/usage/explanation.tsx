import { useState } from "preact/hooks";
import { Swatch } from "../shared/chart.tsx";
import { Toggle } from "../shared/form.tsx";
import { compact, count, dollars, plural, sentence } from "../shared/format.ts";
import { useGet, useReloadOn } from "../shared/load.ts";
import { Card, Empty, Loaded, Pairs } from "../shared/parts.tsx";
import { type Column, Table } from "../shared/table.tsx";

interface Amount {
  tokens: number;
  usd: number;
}

interface Share extends Amount {
  title: string;
  percent: number;
  parts: Record<string, Amount>;
  top_sessions?: SessionShare[];
  growth?: Turns[];
  control?: { advice: string };
  saving?: Amount;
}

type SessionShare = Amount & { session: string | null; inferred: boolean; requests: number };

interface Turns {
  from_turn: number;
  to_turn: number | null;
  requests: number;
  input_tokens: number;
  resent_tokens: number;
}

interface Explained {
  total: Amount & { requests: number };
  causes: Share[];
  remainder: Omit<Share, "title">;
}

const amountText = ({ tokens, usd }: Amount) => `${compact(tokens)} tokens · ${dollars(usd)}`;

const SESSION_COLUMNS: Column<SessionShare>[] = [
  {
    name: "Top sessions",
    cell: (row) => `${row.session ?? "Unnamed"}${row.inferred ? " (inferred)" : ""}`,
  },
  { name: "Requests", look: "number minor", cell: (row) => count(row.requests) },
  { name: "Tokens", look: "number", cell: (row) => count(row.tokens) },
  { name: "Cost", look: "number", cell: (row) => dollars(row.usd) },
];

function turnsText({ from_turn: from, to_turn: to }: Turns): string {
  if (to === null) return `${from} and later`;
  return from === to ? `${from}` : `${from} to ${to}`;
}

const TURN_COLUMNS: Column<Turns>[] = [
  { name: "Turn", cell: turnsText },
  { name: "Input a call", look: "number", cell: (row) => count(row.input_tokens / row.requests) },
  { name: "Sent again", look: "number", cell: (row) => count(row.resent_tokens / row.requests) },
];

function ShareDetails({ share, colour }: { share: Share; colour: string }) {
  const { title, percent, parts, top_sessions = [], growth = [], control, saving } = share;
  const present = Object.entries(parts).filter(([, part]) => part.tokens || part.usd);
  const summary = (
    <>
      <span>
        <Swatch colour={colour} />
        {title}
      </span>
      <span class="muted">{present.length > 0 ? amountText(share) : "None found"}</span>
      <b>{count(percent)}%</b>
    </>
  );
  if (present.length === 0) return <div class="cause">{summary}</div>;
  return (
    <details>
      <summary class="cause">{summary}</summary>
      <div class="stack">
        {control && (
          <p>
            {control.advice}{" "}
            {saving && saving.tokens + saving.usd > 0 && (
              <b>It would save about {amountText(saving)}.</b>
            )}
          </p>
        )}
        <Pairs
          look="facts"
          items={present.map(([name, part]) => [sentence(name), amountText(part)])}
        />
        <Table label={`sessions with ${title}`} columns={SESSION_COLUMNS} rows={top_sessions} />
        <Table label="turns" columns={TURN_COLUMNS} rows={growth} />
      </div>
    </details>
  );
}

function Shares({ total, causes, remainder }: Explained) {
  if (total.requests === 0 && total.tokens === 0) {
    return <Empty title="Nothing to explain">No calls were charged in this period.</Empty>;
  }
  const shares = [...causes, { ...remainder, title: "Everything else" }];
  return (
    <>
      <p>
        <b>{amountText(total)}</b> <span class="muted">in {plural(total.requests, "request")}</span>
      </p>
      <div class="split">
        {shares.map(
          ({ title, percent }, index) =>
            percent > 0 && (
              <div
                key={title}
                style={{ flexGrow: percent, background: `var(--series-${index})` }}
              />
            ),
        )}
      </div>
      <ul class="rows">
        {shares.map((share, index) => (
          <li key={share.title}>
            <ShareDetails share={share} colour={`--series-${index}`} />
          </li>
        ))}
      </ul>
    </>
  );
}

export function Explanation({ viewed: key, charges }: { viewed?: string; charges: number }) {
  const [period, setPeriod] = useState("month");
  const explained = useGet<Explained>("/v1/usage/explain", { key, period }, 60_000);
  useReloadOn(charges, explained, 10_000);
  return (
    <Card
      title={key ? "Where did the quota go?" : "Where did my quota go?"}
      note="Worked out from counts and hashes, never from the text of a call."
      tools={
        <Toggle
          label="Period"
          options={[
            ["day", "Today"],
            ["week", "This week"],
            ["month", "This month"],
          ]}
          value={period}
          onChange={setPeriod}
        />
      }
    >
      <Loaded from={explained}>{(data) => <Shares {...data} />}</Loaded>
    </Card>
  );
}
