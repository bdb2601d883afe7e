import { fileURLToPath } from "node:url";
import type { Bench } from "./bench.ts";
import { LOAD_CORE } from "./cores.ts";
import type { Program } from "./program.ts";

export const CONNECTIONS = 64;
/** In a body, stands for a number that no other request has. */
export const SERIAL = "@serial@";

const SCRIPT = fileURLToPath(new URL("wrk.lua", import.meta.url));
const PATIENCE = "120s";
const BYTES_IN_FLIGHT_MAX = 32e6;

export interface Server {
  url: string;
  program: Program;
}

export interface LoadOptions {
  path?: string;
  bodies: string[];
  /** A Lua pattern that every response must match. What it captures is collected. */
  expect?: string;
  /** That every response must have. Default 200. */
  status?: number;
  /** Default 64, or as many as keep 32 MB of bodies in flight. */
  connections?: number;
  /** Whether each request has a connection of its own. */
  closes?: boolean;
  priority?: "CRITICAL";
}

/** POSTs from wrk. */
export class Load {
  private sent = 0;
  private readonly bodiesFile: string;
  private readonly wrk: string[];

  constructor(
    private readonly bench: Bench,
    private readonly options: LoadOptions,
  ) {
    const text = options.bodies.join("\n");
    this.bodiesFile = bench.file("bodies", text);
    const fitting = Math.ceil(BYTES_IN_FLIGHT_MAX / (text.length / options.bodies.length));
    const connections = options.connections ?? Math.min(CONNECTIONS, fitting);
    this.wrk = ["wrk", "-t1", `-c${connections}`, `-d${PATIENCE}`, "-s", SCRIPT];
    if (options.closes) this.wrk.push("-H", "Connection: close");
    if (options.priority) this.wrk.push("-H", `x-priority: ${options.priority}`);
  }

  /** Sends exactly `count` requests, taking keys and bodies in turn. Gives the captures. */
  async send(server: Server, keys: string[], count: number): Promise<string[]> {
    const output = await this.start(server, keys, count, 0).output();
    return Array.from(output.matchAll(/^captured (.*)$/gm), (match) => match[1]);
  }

  /** The server's CPU time a request, in microseconds, for one such run. */
  async cost(server: Server, keys: string[], count: number): Promise<number> {
    // The handshakes of connections that are kept are no part of a request's cost.
    const keepsTls = server.url.startsWith("https:") && !this.options.closes;
    const untimed = keepsTls ? Math.ceil(count / 4) : 0;
    let before = server.program.cpuMicros;
    const wrk = this.start(server, keys, count, untimed);
    if (keepsTls) {
      await wrk.printed(/^(paused)$/m);
      before = server.program.cpuMicros;
    }
    await wrk.output();
    return (server.program.cpuMicros - before) / (count - untimed);
  }

  private start(server: Server, keys: string[], count: number, pauseAfter: number): Program {
    const { path = "/v1/chat/completions", expect = '"usage"', status = 200 } = this.options;
    const script = [this.bodiesFile, count, this.sent, expect, status, pauseAfter].map(String);
    this.sent += count;
    const wrk = this.bench.start([...this.wrk, server.url + path, "--", ...script], LOAD_CORE);
    wrk.write(`${keys.join("\n")}\n\n`);
    return wrk;
  }
}
