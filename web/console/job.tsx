import { useEffect, useState } from "preact/hooks";
import { count, sentence } from "../shared/format.ts";
import { type Loading, useGet } from "../shared/load.ts";
import { Bar, Notice } from "../shared/parts.tsx";

/** Long work that the gateway does in the background. */
export interface Job {
  state: "running" | "done" | "failed";
  progress: { stage: string; done: number; total: number } | null;
  error: string | null;
}

/** Reads the path again and again while its job runs. */
export function useJob<T>(path: string, jobOf: (data: T) => Job | null): Loading<T> {
  const [running, setRunning] = useState(false);
  const loading = useGet<T>(path, {}, running ? 400 : undefined);
  const runs = loading.data !== undefined && jobOf(loading.data)?.state === "running";
  useEffect(() => setRunning(runs), [runs]);
  return loading;
}

/** Shows how far the gateway has read for the incident at `path`, once that takes a while. */
export function ReadProgress({ path }: { path: string }) {
  const progress = useGet<{ reading?: Job["progress"] }>(path, {}, 400).data?.reading;
  return progress ? <JobProgress state="running" progress={progress} error={null} /> : null;
}

export function JobProgress({ state, progress, error }: Job) {
  if (state === "failed") return <Notice tone="bad">It stopped before the end. {error}</Notice>;
  if (state === "done" || !progress) return null;
  const { stage, done, total } = progress;
  return (
    <div class="share" role="status">
      <span>{sentence(stage)}…</span>
      <span class="muted">{total > 0 && `${count(done)} of ${count(total)}`}</span>
      <Bar label="Progress" value={done} max={total} />
    </div>
  );
}
