import { localTime, sentence } from "../shared/format.ts";
import { amountIn, isQuota, limitTitle } from "../shared/limits.ts";
import { Badge, Bar, Card, Empty, Pairs, type Tone } from "../shared/parts.tsx";
import type { Standing } from "./feed.ts";

const identity = ({ scope, unit, per, mode, models }: Standing) =>
  JSON.stringify([scope, unit, per, mode, models]);

const MODE_NOTES: Record<string, string> = {
  soft: "soft: calls past it are shed first",
  shadow: "not enforced",
};

function subjectOf({ scope, models, mode = "" }: Standing): string {
  const owner = scope === "key" || scope === "session" ? `This ${scope}` : `Shared by the ${scope}`;
  return [owner, models?.join(", "), MODE_NOTES[mode]].filter(Boolean).join(" · ");
}

function warningOf({ state, mode }: Standing): [string, Tone] | undefined {
  if (state === "ok" || mode === "shadow") return undefined;
  if (state === "warning") return ["Running low", "warn"];
  return mode === "soft" ? ["Past the limit", "warn"] : ["Limit reached", "bad"];
}

function resetText(row: Standing): string {
  if (!row.per) return "Frees as calls end";
  if (!row.resets_at) return "Never resets";
  const seconds = isQuota(row) ? undefined : "2-digit";
  const time = localTime(row.resets_at, { second: seconds, timeZoneName: "short" });
  if (row.algorithm === "fixed_window") return `Resets ${time}`;
  return row.used + row.held > 0 ? `Full again by ${time}` : "Refills continuously";
}

function LimitCard({ row, exhaustsAt }: { row: Standing; exhaustsAt?: string | null }) {
  const show = amountIn(row);
  const title = limitTitle(row);
  const allowance = (row.burst ?? row.limit) + row.granted;
  // Calls in flight are all there is to a limit on concurrency.
  const taken = row.per ? row.used : row.used + row.held;
  const percent = allowance > 0 ? Math.max(0, Math.floor((100 * taken) / allowance + 1e-9)) : 100;
  const [warning, tone] = warningOf(row) ?? [];
  return (
    <li class={isQuota(row) ? "card limit quota" : "card limit"}>
      <div class="heading">
        <div>
          <h3>{title}</h3>
          <small>{subjectOf(row)}</small>
        </div>
        <span role="status">{warning && <Badge tone={tone}>{warning}</Badge>}</span>
      </div>
      <p class="level">
        <b>{show(taken)}</b> <span class="muted">of {show(allowance)}</span>{" "}
        <span class="muted">{percent}%</span>
      </p>
      <Bar
        label={`${title}, ${row.scope}`}
        value={row.used}
        held={row.held}
        max={allowance}
        text={`${show(row.used)} of ${show(allowance)} used`}
        tone={tone}
      />
      <Pairs
        look="figures"
        items={[
          ["Used", row.per && show(row.used)],
          row.per ? ["Held", show(row.held)] : ["Running", show(taken)],
          ["Granted", (isQuota(row) || row.granted > 0) && show(row.granted)],
          ["Remaining", show(row.remaining)],
        ]}
      />
      <footer class="small">
        <p class="muted">{resetText(row)}</p>
        {exhaustsAt && row.state !== "exhausted" && (
          <p class="warn">At this pace it runs out {localTime(exhaustsAt)}</p>
        )}
      </footer>
    </li>
  );
}

export function Standings({ limits, forecasts }: { limits: Standing[]; forecasts: Standing[] }) {
  if (limits.length === 0) {
    return (
      <Card title="Limits">
        <Empty title="No limits apply to this key">
          Its use is still metered, and shows below.
        </Empty>
      </Card>
    );
  }
  const exhaustsAt = new Map(forecasts.map((row) => [identity(row), row.exhausts_at]));
  const narrowestFirst = [...limits].sort(
    (a, b) => Number(b.scope === "key") - Number(a.scope === "key"),
  );
  const group = (name: string, note: string, rows: Standing[]) =>
    rows.length > 0 && (
      <section class={`limits ${name}`}>
        <h2>
          {sentence(name)} <small>{note}</small>
        </h2>
        <ul>
          {rows.map((row) => (
            <LimitCard key={identity(row)} row={row} exhaustsAt={exhaustsAt.get(identity(row))} />
          ))}
        </ul>
      </section>
    );
  return (
    <>
      {group(
        "quotas",
        "What is held is set aside for calls still running.",
        narrowestFirst.filter(isQuota),
      )}
      {group(
        "rates",
        "How fast you may call.",
        narrowestFirst.filter((row) => !isQuota(row)),
      )}
    </>
  );
}
