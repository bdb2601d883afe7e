import { useEffect, useRef, useState } from "preact/hooks";
import { messageOf, type Query, queryText } from "./api.ts";
import { useApi } from "./session.tsx";

export interface Loading<T> {
  data?: T;
  error?: string;
  reload: () => void;
}

/**
 * Runs `load` when `subject` changes, on reload() and every `everyMs` while the tab shows. The last
 * data stays meanwhile, and after a failure if it is of the same subject.
 */
export function useLoad<T>(subject: string, load: () => Promise<T>, everyMs?: number): Loading<T> {
  const [state, setState] = useState<{ subject?: string; data?: T; error?: string }>({});
  const [round, setRound] = useState(0);
  const reload = () => setRound((count) => count + 1);
  const latest = useRef(load);
  latest.current = load;

  useEffect(() => {
    let wanted = true;
    let timer: number | undefined;
    const repeat = () => {
      if (!wanted || !everyMs) return;
      timer = window.setTimeout(document.hidden ? repeat : () => setRound(round + 1), everyMs);
    };
    const fail = (error: unknown) =>
      setState((last) => ({ ...(last.subject === subject && last), error: messageOf(error) }));
    latest
      .current()
      .then(
        (data) => wanted && setState({ subject, data }),
        (error) => wanted && fail(error),
      )
      .finally(repeat);
    return () => {
      wanted = false;
      clearTimeout(timer);
    };
  }, [subject, round, everyMs]);
  return { data: state.data, error: state.error, reload };
}

export function useGet<T>(path: string, query?: Query, everyMs?: number): Loading<T> {
  const api = useApi();
  return useLoad(path + queryText(query), () => api.get<T>(path, query), everyMs);
}

/** Reloads after `signal` changes, but at most once in `gapMs`. */
export function useReloadOn(signal: unknown, { reload }: Loading<unknown>, gapMs: number): void {
  const state = useRef({ signal, reload, last: 0, timer: 0 }).current;
  useEffect(() => {
    if (state.signal === signal || state.timer) return;
    const run = () => {
      Object.assign(state, { signal, last: Date.now(), timer: 0 });
      state.reload();
    };
    state.timer = window.setTimeout(run, state.last + gapMs - Date.now());
  }, [signal, gapMs, state]);
  useEffect(() => () => clearTimeout(state.timer), [state]);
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
