import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import type { Figure } from "./figures.ts";
import { Program } from "./program.ts";

export type Scenario = (bench: Bench) => Promise<Figure[]>;

export interface Options {
  quick?: boolean;
  scale: number;
  traces?: string;
  python?: string;
}

/** The path of a program that CMake has built. */
export function built(name: string): string {
  return resolve(process.env.WEIR_BUILD ?? "build/release", name);
}

/** What one scenario works with. All that it starts or writes goes when the scenario ends. */
export class Bench {
  // /tmp may be in memory, where a durable write costs nothing.
  private readonly root = mkdtempSync("/var/tmp/weir-bench-");
  private readonly programs: Program[] = [];
  private readonly closeAtExit = () => void this.close();

  constructor(readonly options: Options) {
    process.once("exit", this.closeAtExit);
  }

  /** A count or size for a full run, and for a quick one. */
  size(full: number, quick: number): number {
    return this.options.quick ? quick : full;
  }

  /** Likewise for how large the job is, which `--scale` multiplies. */
  jobSize(full: number, quick = full): number {
    return Math.ceil(this.size(full, quick) * this.options.scale);
  }

  directory(): string {
    return mkdtempSync(join(this.root, "d"));
  }

  file(name: string, text: string): string {
    const path = join(this.directory(), name);
    writeFileSync(path, text);
    return path;
  }

  start(command: string[], cores: number[]): Program {
    const program = new Program(command, cores);
    this.programs.push(program);
    return program;
  }

  /** Does all its work before it first waits, so that it serves as an exit handler too. */
  async close(): Promise<void> {
    process.off("exit", this.closeAtExit);
    const stopped = this.programs.map((program) => program.stop("SIGKILL"));
    rmSync(this.root, { recursive: true, force: true, maxRetries: 3 });
    await Promise.all(stopped);
  }
}
