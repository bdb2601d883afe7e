import { useState } from "preact/hooks";
import { count, localTime, sentence, shortHash } from "../shared/format.ts";
import { useGet } from "../shared/load.ts";
import { Badge, Empty, Loaded, Page, type Tone } from "../shared/parts.tsx";
import { Pager } from "../shared/table.tsx";
import { OwnerLink } from "./owner-link.tsx";

interface Alert {
  id: string;
  type: string;
  created_at: string;
  message: string;
  scope?: string;
  owner?: string | null;
}

const TONES: Record<string, Tone> = { threshold: "warn", burn_rate: "warn", exhausted: "bad" };

/** A message is written for logs, with whole hashes, bare numbers and times in UTC. */
const readable = (message: string) =>
  message
    .replace(/\b[0-9a-f]{64}\b/g, shortHash)
    .replace(/(?<=(?:of|:) )\d{4,}(?=[ .]|$)/g, (digits) => count(Number(digits)))
    .replace(/\d{4}-\d\d-\d\dT[\d:.]+Z/g, (time) => localTime(time));

function AlertRow({ type, created_at, message, scope = "", owner }: Alert) {
  const hasPage = ["key", "user", "team", "customer"].includes(scope);
  return (
    <li>
      <p class="tools">
        <Badge tone={TONES[type] ?? "info"}>{sentence(type)}</Badge>
        <small>{localTime(created_at)}</small>
        {owner && hasPage && <OwnerLink kind={scope} id={owner} />}
      </p>
      <p>{readable(message)}</p>
    </li>
  );
}

export function Alerts() {
  // The last alert of each page before this one.
  const [cursors, setCursors] = useState<string[]>([]);
  const query = { limit: 25, before: cursors.at(-1) };
  const alerts = useGet<{ data: Alert[]; has_more: boolean }>("/alerts", query, 5000);
  const turn = (page: number, last: Alert) =>
    setCursors([...new Set([...cursors, last.id])].slice(0, page - 1));
  return (
    <Page title="Alerts" note="Each fires once, and also goes to the webhooks in the config file.">
      <div class="card">
        <Loaded from={alerts}>
          {({ data, has_more }) =>
            data.length === 0 ? (
              <Empty title="No alerts">
                Quotas that run low, sudden changes in use and billing errors show here.
              </Empty>
            ) : (
              <>
                <ul class="rows">
                  {data.map((alert) => (
                    <AlertRow key={alert.id} {...alert} />
                  ))}
                </ul>
                <Pager
                  page={cursors.length + 1}
                  hasMore={has_more}
                  onChange={(page) => turn(page, data[data.length - 1])}
                />
              </>
            )
          }
        </Loaded>
      </div>
    </Page>
  );
}
