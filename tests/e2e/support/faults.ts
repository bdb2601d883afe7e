// Trouble for one weir process, and for nothing else on the machine.
import { execFileSync } from "node:child_process";
import { renameSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { buildPreload, scratchDir } from "./files.ts";
import type { Weir } from "./weir.ts";

export class FaultyDisk {
  private readonly state = join(scratchDir(), "state");

  set(state: "sound" | "full" | "read-only" | "unsynced"): void {
    symlinkSync(state, `${this.state}.new`);
    renameSync(`${this.state}.new`, this.state);
  }

  /** The variables that put a process's files under `path` on this disk. */
  environment(path: string): Record<string, string> {
    const library = buildPreload("faulty-disk.c");
    return { LD_PRELOAD: library, FAULTY_DISK: path, FAULTY_DISK_STATE: this.state };
  }
}

/** Changes a soft limit of the running process, which takes no privilege. */
export function setSoftLimit(weir: Weir, name: "nofile" | "fsize", to: number | "unlimited"): void {
  execFileSync("prlimit", [`--pid=${weir.process.pid}`, `--${name}=${to}:`]);
}
