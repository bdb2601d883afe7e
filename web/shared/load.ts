import { useEffect, useRef, useState } from "preact/hooks";
import { messageOf, type Query, queryText } from "./api.ts";
import { useApi } from "./session.tsx";

export interface Loading<T> {
  data?: T;
  error?: string;
  /** Whether `data` is of an earlier subject. */
  stale: boolean;
  reload: () => void;
}

/**
 * Runs `load`, one at a time, when `subject` changes, on reload() and every `everyMs` while the tab shows. The last
 * data stays meanwhile, and after a failure if it is of the same subject.
 */
export function useLoad<T>(subject: string, load: () => Promise<T>, everyMs?: number): Loading<T> {
  const [state, setState] = useState<{ subject?: string; data?: T; error?: string }>({});
  const latest = useRef({ load, reload: () => {} }).current;
  latest.load = load;

  useEffect(() => {
    let wanted = true;
    let busy = false;
    let again = false;
    const fail = (error: unknown) =>
      setState((last) => ({ ...(last.subject === subject && last), error: messageOf(error) }));
    async function run() {
      again = busy;
      if (busy) return;
      busy = true;
      await latest.load().then(
        (data) => wanted && setState({ subject, data }),
        (error) => wanted && fail(error),
      );
      busy = false;
      if (again && wanted) run();
    }
    latest.reload = run;
    run();
    return () => {
      wanted = false;
    };
  }, [subject, latest]);

  useEffect(() => {
    if (!everyMs) return;
    const timer = setInterval(() => document.hidden || latest.reload(), everyMs);
    return () => clearInterval(timer);
  }, [everyMs, latest]);

  const stale = state.data !== undefined && state.subject !== subject;
  return { data: state.data, error: state.error, stale, reload: () => latest.reload() };
}

export function useGet<T>(path: string, query?: Query, everyMs?: number): Loading<T> {
  const api = useApi();
  return useLoad(path + queryText(query), () => api.get<T>(path, query), everyMs);
}

/** Reloads after `signal` changes, but at most once in `gapMs`. */
export function useReloadOn(signal: unknown, { reload }: Loading<unknown>, gapMs: number): void {
  const state = useRef({ signal, reload, last: -gapMs }).current;
  useEffect(() => {
    if (state.signal === signal) return;
    const run = () => {
      Object.assign(state, { signal, last: performance.now() });
      state.reload();
    };
    const timer = setTimeout(run, state.last + gapMs - performance.now());
    return () => clearTimeout(timer);
  }, [signal, gapMs, state]);
}

/** The value, once it has stopped changing. */
export function useSettled<T>(value: T, delayMs: number): T {
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), delayMs);
    return () => clearTimeout(timer);
  }, [value, delayMs]);
  return settled;
}
