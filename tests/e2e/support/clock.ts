import { execFileSync } from "node:child_process";
import { existsSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { scratchDir } from "./files.ts";

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

let preload: string | undefined;

function findFaketime(): string {
  const architecture = execFileSync("cc", ["-print-multiarch"], { encoding: "utf8" }).trim();
  const faketime = `/usr/lib/${architecture}/faketime/libfaketimeMT.so.1`;
  if (!existsSync(faketime)) throw new Error(`No ${faketime}: install the faketime package`);
  return faketime;
}

/** A wall clock that stands still until it is moved. Timeouts still run in real time. */
export class FakeClock {
  private readonly file = join(scratchDir(), "now");
  private millis = 0;

  constructor(time: string | number) {
    this.set(time);
  }

  /** Milliseconds since the epoch. */
  get now(): number {
    return this.millis;
  }

  /** The time `offsetMs` from now, in RFC 3339. */
  iso(offsetMs = 0): string {
    return new Date(this.millis + offsetMs).toISOString();
  }

  set(time: string | number): void {
    this.millis = new Date(time).getTime();
    // libfaketime reads the fraction as a double and truncates, so add half a microsecond.
    writeFileSync(`${this.file}.new`, `${(this.millis / 1000).toFixed(3)}0005\n`);
    renameSync(`${this.file}.new`, this.file);
  }

  advance(millis: number): void {
    this.set(this.millis + millis);
  }

  /** The variables that put a process on this clock. */
  environment(): Record<string, string> {
    preload ??= findFaketime();
    return {
      LD_PRELOAD: preload,
      FAKETIME_TIMESTAMP_FILE: this.file,
      FAKETIME_FMT: "%s",
      FAKETIME_NO_CACHE: "1",
      FAKETIME_DONT_FAKE_MONOTONIC: "1",
      DONT_FAKE_MONOTONIC: "1",
      NO_FAKE_STAT: "1",
    };
  }

  /** A killed process leaves these behind, and they would stop the next one with its id. */
  static cleanUpAfter(pid: number): void {
    for (const name of [`faketime_shm_${pid}`, `sem.faketime_sem_${pid}`]) {
      rmSync(`/dev/shm/${name}`, { force: true });
    }
  }
}
