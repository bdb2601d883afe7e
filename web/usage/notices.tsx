import { localDate, localTime, plural, quantity, sentence, timeRange } from "../shared/format.ts";
import { useGet } from "../shared/load.ts";
import { Badge, Card, Notice } from "../shared/parts.tsx";

export interface PublicIncident {
  id: string;
  title: string;
  notice: string | null;
  status: string;
  from: string;
  to: string | null;
  updates: { at: string; status: string | null; message: string }[];
}

export interface Gift {
  kind: "returned" | "grant" | "extension";
  unit: string;
  per: string | null;
  amount: number;
  days?: number;
  days_of_use?: number;
  expires_at?: string;
}

export interface Receipt {
  incident: string;
  title: string;
  scope: string;
  applied_at: string;
  items: Gift[];
}

export function giftText({ kind, unit, per, amount, days = 0, days_of_use, expires_at }: Gift) {
  const until = expires_at ? `, until ${localDate(expires_at)}` : "";
  if (kind === "extension") return `Subscription extended by ${plural(days, "day")}${until}`;
  if (kind === "returned") {
    return `${quantity(amount, unit)} returned to the ${per === "total" ? "lifetime quota" : `quota per ${per}`}`;
  }
  const worth = days_of_use ? ` (${days_of_use} ${days_of_use === 1 ? "day" : "days"} of use)` : "";
  return `${quantity(amount, unit)} granted${worth}${until}`;
}

function IncidentNotice({ incident }: { incident: PublicIncident }) {
  const latest = [...incident.updates].sort((a, b) => Date.parse(a.at) - Date.parse(b.at)).at(-1);
  return (
    <Notice tone={incident.status === "resolved" ? "info" : "warn"}>
      <div>
        <b>
          {sentence(incident.status)}: {incident.title}
        </b>
        <p>{latest?.message ?? incident.notice}</p>
        <p class="small">{timeRange(incident.from, incident.to)}</p>
      </div>
    </Notice>
  );
}

export function IncidentNotices() {
  const { data } = useGet<{ status: string; incidents?: PublicIncident[] }>("/status", {}, 15_000);
  const all = data?.incidents ?? [];
  const past = all.filter(({ status }) => status === "resolved");
  const notices = (list: PublicIncident[]) =>
    list.map((incident) => <IncidentNotice key={incident.id} incident={incident} />);
  return (
    <>
      {data?.status === "outage" && (
        <Notice tone="bad">The gateway cannot record charges just now, and refuses calls.</Notice>
      )}
      {notices(all.filter((incident) => !past.includes(incident)))}
      {past.length > 0 && (
        <details>
          <summary>{plural(past.length, "recent incident")}, now resolved</summary>
          <div class="stack">{notices(past)}</div>
        </details>
      )}
    </>
  );
}

export function Receipts({ receipts }: { receipts: Receipt[] }) {
  if (receipts.length === 0) return null;
  return (
    <Card title="Compensation" note="What was given back after incidents.">
      <ul class="rows">
        {receipts.map(({ incident, title, scope, applied_at, items }) => (
          <li key={`${incident} ${scope}`} class="heading">
            <div>
              {items.map(giftText).map((text) => (
                <p key={text}>
                  <b>{text}</b>
                </p>
              ))}
              <small>
                {title} · for the {scope} · {localTime(applied_at)}
              </small>
            </div>
            <Badge tone="good">Receipt {incident}</Badge>
          </li>
        ))}
      </ul>
    </Card>
  );
}
