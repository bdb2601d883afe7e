import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";

function allowedCores(): number[] {
  const status = readFileSync("/proc/self/status", "utf8");
  const ranges = /Cpus_allowed_list:\s+(\S+)/.exec(status)?.[1].split(",") ?? [];
  return ranges.flatMap((range) => {
    const [first, last = first] = range.split("-").map(Number);
    return Array.from({ length: last - first + 1 }, (_, index) => first + index);
  });
}

export const ALL_CORES = allowedCores();
/** For the program being measured. */
export const MEASURED_CORE = ALL_CORES.slice(-1);
/** For callers and upstreams. */
export const LOAD_CORE = ALL_CORES.slice(0, 1);

export function moveToLoadCore(): void {
  execFileSync("taskset", ["--all-tasks", "--cpu-list", "--pid", `${LOAD_CORE}`, `${process.pid}`]);
}
