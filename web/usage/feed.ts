import { useEffect, useState } from "preact/hooks";
import { type Api, messageOf } from "../shared/api.ts";
import type { Limit } from "../shared/limits.ts";
import { useApi } from "../shared/session.tsx";

export interface Standing extends Limit {
  scope: string;
  granted: number;
  used: number;
  held: number;
  remaining: number;
  resets_at: string | null;
  state: "ok" | "warning" | "exhausted";
  exhausts_at?: string | null;
}

export interface Usage {
  plan: string | null;
  expires_at: string | null;
  limits: Standing[];
}

interface Feed {
  usage?: Usage;
  /** Rises with each charge to the key, and after a gap in which one may have been missed. */
  charges: number;
  /** Why the feed is down, if it is. */
  down?: string;
}

type FeedEvent = Usage & { charged: boolean };

/** The gateway speaks at least every 15 seconds. */
const SILENCE_MS = 40_000;
const RETRY_MS = 1000;
const RETRY_MS_MAX = 15_000;

/** EventSource cannot send a header, and the key must stay out of the URL. */
async function* eventsOf(api: Api, key: string | undefined, stop: AbortSignal) {
  const connection = new AbortController();
  const hangUp = () => connection.abort();
  stop.addEventListener("abort", hangUp);
  let watchdog = setTimeout(hangUp, SILENCE_MS);
  try {
    const options = { query: { key }, signal: connection.signal };
    const { body } = await api.fetch("GET", "/v1/usage/stream", options);
    const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
    for (let rest = ""; ; ) {
      const text = (await reader?.read().catch(() => undefined))?.value;
      if (text === undefined) return;
      clearTimeout(watchdog);
      watchdog = setTimeout(hangUp, SILENCE_MS);
      const events = (rest + text).split("\n\n");
      rest = events.pop() ?? "";
      for (const event of events) {
        if (event.startsWith("data: ")) yield JSON.parse(event.slice(6)) as FeedEvent;
      }
    }
  } finally {
    clearTimeout(watchdog);
    stop.removeEventListener("abort", hangUp);
  }
}

type Update = (change: (feed: Feed) => Feed) => void;

async function follow(api: Api, key: string | undefined, stop: AbortSignal, update: Update) {
  for (let wait = RETRY_MS; !stop.aborted; wait = Math.min(2 * wait, RETRY_MS_MAX)) {
    let down = "The connection was lost.";
    let count = 0;
    try {
      for await (const usage of eventsOf(api, key, stop)) {
        const isFirst = count++ === 0;
        update((last) => {
          const moved = usage.charged || (isFirst && last.usage !== undefined);
          return { usage, charges: last.charges + (moved ? 1 : 0) };
        });
        wait = RETRY_MS;
      }
    } catch (error) {
      down = messageOf(error);
    }
    if (stop.aborted) return;
    update((last) => ({ ...last, down }));
    await new Promise((resolve) => setTimeout(resolve, wait * (0.5 + Math.random())));
  }
}

/** Closed while the tab is hidden, since a browser allows only six connections to a host. */
export function useFeed(key?: string): Feed {
  const api = useApi();
  const [feed, update] = useState<Feed>({ charges: 0 });
  useEffect(() => {
    let running: AbortController | undefined;
    const restart = () => {
      running?.abort();
      running = new AbortController();
      if (!document.hidden) follow(api, key, running.signal, update);
    };
    restart();
    document.addEventListener("visibilitychange", restart);
    return () => {
      document.removeEventListener("visibilitychange", restart);
      running?.abort();
    };
  }, [api, key]);
  return feed;
}
