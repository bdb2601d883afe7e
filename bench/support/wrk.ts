import { fileURLToPath } from "node:url";
import type { Bench } from "./bench.ts";
import { LOAD_CORE } from "./cores.ts";
import type { Program } from "./program.ts";

export const CONNECTIONS = 64;
/** In a body, stands for a number that no other request has. */
export const SERIAL = "@serial@";

const SCRIPT = fileURLToPath(new URL("wrk.lua", import.meta.url));
const PATIENCE = "120s";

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
}

/** POSTs from wrk on keep-alive connections. */
export class Load {
  private sent = 0;
  private readonly bodiesFile: string;

  constructor(
    private readonly bench: Bench,
    private readonly options: LoadOptions,
  ) {
    this.bodiesFile = bench.file("bodies", options.bodies.join("\n"));
  }

  /** Sends exactly `count` requests, taking keys and bodies in turn. Gives the captures. */
  async send(server: Server, keys: string[], count: number): Promise<string[]> {
    const { path = "/v1/chat/completions", expect = '"usage"', status = 200 } = this.options;
    const wrk = ["wrk", "-t1", `-c${CONNECTIONS}`, `-d${PATIENCE}`, "-s", SCRIPT];
    const script = [this.bodiesFile, `${count}`, `${this.sent}`, expect, `${status}`];
    this.sent += count;
    const program = this.bench.start([...wrk, server.url + path, "--", ...script], LOAD_CORE);
    const output = await program.output(keys.join("\n"));
    return Array.from(output.matchAll(/^captured (.*)$/gm), (match) => match[1]);
  }

  /** The server's CPU time a request, in microseconds, for one such run. */
  async cost(server: Server, keys: string[], count: number): Promise<number> {
    const before = server.program.cpuMicros;
    await this.send(server, keys, count);
    return (server.program.cpuMicros - before) / count;
  }
}
