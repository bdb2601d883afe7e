import { type ChildProcess, spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { FakeClock } from "./clock.ts";
import { scratchDir } from "./files.ts";
import { until } from "./wait.ts";

export const BINARY = resolve(join(process.env.WEIR_BUILD ?? "build/release", "weir"));

/** Only the sanitizers' settings are inherited: no provider keys and no proxies. */
function cleanEnvironment(): NodeJS.ProcessEnv {
  const { PATH, ASAN_OPTIONS, UBSAN_OPTIONS, TSAN_OPTIONS } = process.env;
  // The fake clock is preloaded ahead of ASan's runtime.
  const asan = `verify_asan_link_order=0:${ASAN_OPTIONS ?? ""}`;
  return { PATH, HOME: scratchDir(), TZ: "UTC", ASAN_OPTIONS: asan, UBSAN_OPTIONS, TSAN_OPTIONS };
}

/** One run of the binary. */
export class WeirProcess {
  stdout = "";
  stderr = "";
  /** The exit code, or the signal that ended it. Undefined while it runs. */
  exit: number | string | undefined;
  private readonly child: ChildProcess;

  constructor(args: string[], env: Record<string, string> = {}, launcher: string[] = []) {
    const [program, ...rest] = [...launcher, BINARY, ...args];
    this.child = spawn(program, rest, {
      cwd: scratchDir(),
      env: { ...cleanEnvironment(), ...env },
    });
    for (const stream of ["stdout", "stderr"] as const) {
      this.child[stream]?.setEncoding("utf8").on("data", (text: string) => {
        this[stream] += text;
      });
    }
    this.child.on("error", (error) => {
      this.stderr += error.message;
    });
    this.child.on("close", (code, signal) => {
      if (env.FAKETIME_TIMESTAMP_FILE) FakeClock.cleanUpAfter(this.pid);
      this.exit = code ?? String(signal);
    });
  }

  get pid(): number {
    return this.child.pid ?? 0;
  }

  get output(): string {
    return this.stdout + this.stderr;
  }

  get residentBytes(): number {
    const status = readFileSync(`/proc/${this.pid}/status`, "utf8");
    return Number(/VmRSS:\s+(\d+) kB/.exec(status)?.[1]) * 1024;
  }

  signal(signal: NodeJS.Signals): void {
    this.child.kill(signal);
  }

  /** Waits for the end. A process that outlasts the wait is killed. */
  async exited(): Promise<number | string | undefined> {
    await until(() => this.exit !== undefined, "weir exits").finally(() => this.signal("SIGKILL"));
    return this.exit;
  }
}

/** Runs a command that ends by itself, such as `weir check FILE`. */
export async function runWeir(args: string[], env?: Record<string, string>): Promise<WeirProcess> {
  const run = new WeirProcess(args, env);
  await run.exited();
  return run;
}
