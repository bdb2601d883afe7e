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

interface Use extends Amount {
  requests: number;
}

interface Share extends Use {
  title: string;
  parts: Record<string, Use>;
  top_sessions?: SessionShare[];
  growth?: Turns[];
  control?: { advice: string };
  saving?: Amount;
}

type SessionShare = Use & { session: string | null; inferred: boolean };

interface Turns {
  from_turn: number;
  to_turn: number | null;
  requests: number;
  input_tokens: number;
  resent_tokens: number;
}

interface Explained {
  total: Use;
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

function percentText(part: number, whole: number): string {
  const percent = whole > 0 ? (100 * part) / whole : 0;
  if (percent > 0 && percent < 1) return "<1%";
  return `${count(Math.round(percent) || 0)}%`;
}

function ShareDetails({ share, whole, colour }: { share: Share; whole: number; colour: string }) {
  const { title, parts, top_sessions = [], growth = [], control, saving } = share;
  const present = Object.entries(parts).filter(([, part]) => part.tokens || part.usd);
  const summary = (
    <>
      <span>
        <Swatch colour={colour} />
        {title}
      </span>
      <span class="muted">{present.length > 0 ? amountText(share) : "None found"}</span>
      <b>{percentText(share.tokens, whole)}</b>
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
          items={present.map(([name, { tokens, usd }]) => [
            sentence(name),
            `${compact(tokens)} tokens`,
            dollars(usd),
          ])}
        />
        {top_sessions.length + growth.length > 0 && (
          <div class="columns">
            <Table label={`sessions with ${title}`} columns={SESSION_COLUMNS} rows={top_sessions} />
            <Table label="turns" columns={TURN_COLUMNS} rows={growth} />
          </div>
        )}
      </div>
    </details>
  );
}

const minus = (a: Use, b: Use): Use => ({
  requests: a.requests - b.requests,
  tokens: a.tokens - b.tokens,
  usd: a.usd - b.usd,
});

/** Shares are of what was used. Of a total that is net of compensation, they could pass 100%. */
function Shares({ total, causes, remainder }: Explained) {
  const { refunds, compensation, ...parts } = remainder.parts;
  const beforeReturns = (amount: Use) => minus(minus(amount, refunds), compensation);
  const used = beforeReturns(total);
  const returned = minus(used, total);
  if (used.requests === 0 && used.tokens === 0) {
    return <Empty title="Nothing to explain">No calls were charged in this period.</Empty>;
  }
  const shares = [...causes, { ...beforeReturns(remainder), parts, title: "Everything else" }];
  return (
    <>
      <p>
        <b>{amountText(used)}</b>{" "}
        <span class="muted">
          in {plural(used.requests, "request")}.{" "}
          {returned.tokens + returned.usd > 0 && `Of that, ${amountText(returned)} came back.`}
        </span>
      </p>
      <div class="split">
        {shares.map(
          ({ title, tokens }, index) =>
            tokens > 0 && (
              <div key={title} style={{ flexGrow: tokens, background: `var(--series-${index})` }} />
            ),
        )}
      </div>
      <ul class="rows">
        {shares.map((share, index) => (
          <li key={share.title}>
            <ShareDetails share={share} whole={used.tokens} colour={`--series-${index}`} />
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
