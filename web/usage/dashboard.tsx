import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import { ApiError } from "../shared/api.ts";
import { localDate, shortHash } from "../shared/format.ts";
import { useGet, useLoad, useReloadOn } from "../shared/load.ts";
import { Badge, Loaded, Notice, Page } from "../shared/parts.tsx";
import { useApi } from "../shared/session.tsx";
import { Explanation } from "./explanation.tsx";
import { type Usage, useFeed } from "./feed.ts";
import { History } from "./history.tsx";
import { IncidentNotices, type Receipt, Receipts } from "./notices.tsx";
import { RecentRequests } from "./requests.tsx";
import { Standings } from "./standings.tsx";
import "./usage.css";

interface KeyInfo {
  token: string;
  key_alias: string | null;
  key_name: string | null;
}

/** Null for the master key, which has no record. */
function useKeyInfo(key?: string) {
  const api = useApi();
  return useLoad(`${key}`, () =>
    api.get<{ info: KeyInfo }>("/key/info", { key }).then(
      ({ info }) => info,
      (error) => {
        if (error instanceof ApiError && error.status === 400) return null;
        throw error;
      },
    ),
  );
}

function planText({ plan, expires_at }: Usage): string {
  return [plan && `Plan ${plan}`, expires_at && `until ${localDate(expires_at)}`]
    .filter(Boolean)
    .join(", ");
}

interface Props {
  /** For an operator: the hash of the key to show. */
  viewed?: string;
  tools?: ComponentChildren;
}

export function Dashboard({ viewed, tools }: Props) {
  const { usage: live, charges, down } = useFeed(viewed);
  const info = useKeyInfo(viewed);
  const query = { key: viewed, forecast: true };
  const details = useGet<Usage & { receipts?: Receipt[] }>("/v1/usage", query, 30_000);
  // Rates refill all the time, and change neither a forecast nor a receipt.
  const windows = live?.limits.filter((row) => row.algorithm !== "token_bucket");
  const levels = windows?.map((row) => [row.limit, row.granted, row.used]);
  useReloadOn(`${charges} ${live?.expires_at} ${levels}`, details, 2000);

  const usage = live ?? details.data;
  const name =
    info.data && (info.data.key_alias ?? info.data.key_name ?? shortHash(info.data.token));
  const subject = [
    viewed ? "Key" : info.data === null ? "Master key" : name,
    usage && planText(usage),
  ];
  const ended = usage?.expires_at && Date.parse(usage.expires_at) < Date.now();
  const records = useMemo(
    () => (
      <>
        <History viewed={viewed} charges={charges} />
        <Explanation viewed={viewed} charges={charges} />
      </>
    ),
    [viewed, charges],
  );

  return (
    <Page
      title={viewed ? (name ?? "Key") : "Your usage"}
      note={subject.filter(Boolean).join(" · ")}
      tools={
        <>
          <span role="status" class="feed">
            {down ? <Badge tone="bad">Offline</Badge> : live && <Badge tone="good">Live</Badge>}
          </span>
          {tools}
        </>
      }
    >
      {down && (
        <Notice tone="warn">
          <span>
            <b>Live updates are down.</b> {down} The figures may be out of date. Reconnecting…
          </span>
        </Notice>
      )}
      {ended && <Notice tone="bad">The subscription has ended, so calls are refused.</Notice>}
      <IncidentNotices />
      {usage ? (
        <Standings limits={usage.limits} forecasts={details.data?.limits ?? []} />
      ) : (
        !down && <p class="empty loading">Loading…</p>
      )}
      <Receipts receipts={details.data?.receipts ?? []} />
      {records}
      <Loaded from={info}>{(key) => <RecentRequests hash={key?.token} charges={charges} />}</Loaded>
    </Page>
  );
}
