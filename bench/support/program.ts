import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";

/** Nothing outlives this, even if it hangs. */
const LIFETIME_MS = 15 * 60_000;

/** A child process, confined to some cores. */
export class Program {
  stdout = "";
  private stderr = "";
  private readonly child: ChildProcessWithoutNullStreams;
  private readonly ended: Promise<number | string>;

  constructor(
    private readonly command: string[],
    cores: number[],
  ) {
    // No provider keys and no proxies. Debian keeps nginx off an ordinary user's path.
    const env = { PATH: `${process.env.PATH}:/usr/sbin` };
    this.child = spawn("taskset", ["--cpu-list", `${cores}`, ...command], {
      env,
      timeout: LIFETIME_MS,
      killSignal: "SIGKILL",
    });
    for (const stream of ["stdout", "stderr"] as const) {
      this.child[stream].setEncoding("utf8").on("data", (text: string) => {
        this[stream] += text;
      });
    }
    // One that ends without reading its input is reported by its exit status.
    this.child.stdin.on("error", () => {});
    this.ended = new Promise((resolve) => {
      this.child.on("close", (code, signal) => resolve(code ?? String(signal)));
    });
  }

  /** User and system time of all its threads. The scheduler counts it in nanoseconds, not ticks. */
  get cpuMicros(): number {
    const threads = `/proc/${this.child.pid}/task`;
    const nanos = (id: string) =>
      Number.parseInt(readFileSync(`${threads}/${id}/schedstat`, "utf8"), 10);
    return readdirSync(threads).reduce((sum, id) => sum + nanos(id), 0) / 1000;
  }

  /** Resident memory, now or at its peak. */
  megabytes(field: "VmRSS" | "VmHWM"): number {
    const status = readFileSync(`/proc/${this.child.pid}/status`, "utf8");
    return (Number(new RegExp(`${field}:\\s+(\\d+) kB`).exec(status)?.[1]) * 1024) / 1e6;
  }

  /** The first group of the pattern, the moment that it is printed. */
  printed(pattern: RegExp): Promise<string> {
    return new Promise((resolve, reject) => {
      this.child.stdout.on("data", () => {
        const match = pattern.exec(this.stdout);
        if (match) resolve(match[1]);
      });
      this.ended.then((status) => reject(this.failure(status)));
    });
  }

  write(input: string): void {
    this.child.stdin.write(input);
  }

  /** Gives it its input and waits for it to succeed. */
  async output(input = ""): Promise<string> {
    this.child.stdin.end(input);
    const status = await this.ended;
    if (status !== 0) throw this.failure(status);
    return this.stdout;
  }

  async stop(signal: NodeJS.Signals): Promise<void> {
    this.child.kill(signal);
    await this.ended;
  }

  private failure(status: number | string): Error {
    return new Error(`${this.command[0]} ended with ${status}: ${this.stderr.trim()}`);
  }
}
