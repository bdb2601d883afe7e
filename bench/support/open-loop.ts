// Calls that arrive at random at a set rate, whatever became of the earlier ones.
import { connect, type Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";

const CONNECTIONS_MAX = 8000;
const PATIENCE_MS = 40_000;

export interface Flow {
  key: string;
  body: string;
  priority?: "LOW" | "NORMAL" | "CRITICAL";
  perSecond: number;
  /** In seconds from the start, like an outcome's times. */
  from?: number;
  to: number;
}

export interface Outcome {
  flow: Flow;
  /** When it was due, so that a late start counts as latency. */
  began: number;
  ended: number;
  /** 0 if there was no answer. */
  status: number;
}

/** HTTP on bare sockets: Node's client would use up the core before weir did. */
class Pool {
  private readonly idle: Socket[] = [];
  private readonly all = new Set<Socket>();

  constructor(private readonly port: number) {}

  send(request: Buffer): Promise<number> {
    // weir closes a connection that has long been idle, which is no call's failure.
    while (this.idle.at(-1)?.writable === false) this.idle.pop();
    const socket = this.idle.pop() ?? this.open();
    if (!socket) return Promise.resolve(0);
    return new Promise((resolve) => {
      let reply = "";
      const lost = () => resolve(0);
      const read = (text: string) => {
        reply += text;
        const head = reply.indexOf("\r\n\r\n");
        const length = Number(/content-length: (\d+)/.exec(reply)?.[1]);
        if (head < 0 || reply.length < head + 4 + length) return;
        this.idle.push(socket.off("data", read).off("close", lost));
        resolve(Number(reply.slice(9, 12)));
      };
      socket.on("data", read).on("close", lost).write(request);
    });
  }

  close(): void {
    for (const socket of this.all) socket.destroy();
  }

  private open(): Socket | undefined {
    if (this.all.size === CONNECTIONS_MAX) return undefined;
    const socket = connect({ port: this.port, host: "127.0.0.1", noDelay: true });
    this.all.add(socket);
    return socket.setEncoding("latin1").on("error", () => {});
  }
}

function requestOf({ key, body, priority = "NORMAL" }: Flow): Buffer {
  return Buffer.from(
    `POST /v1/chat/completions HTTP/1.1\r\nhost: weir\r\nauthorization: Bearer ${key}\r\n` +
      `x-priority: ${priority}\r\ncontent-length: ${Buffer.byteLength(body)}\r\n\r\n${body}`,
  );
}

export async function offer(url: string, flows: Flow[]): Promise<Outcome[]> {
  const pool = new Pool(Number(new URL(url).port));
  const start = performance.now();
  const now = () => (performance.now() - start) / 1000;
  const calls: Promise<Outcome>[] = [];
  const run = async (flow: Flow) => {
    const request = requestOf(flow);
    const gap = () => -Math.log(1 - Math.random()) / flow.perSecond;
    for (let due = (flow.from ?? 0) + gap(); due < flow.to; due += gap()) {
      const began = due;
      if (began > now()) await sleep((began - now()) * 1000);
      calls.push(pool.send(request).then((status) => ({ flow, began, ended: now(), status })));
    }
  };
  await Promise.all(flows.map(run));
  const patience = setTimeout(() => pool.close(), PATIENCE_MS);
  const outcomes = await Promise.all(calls);
  clearTimeout(patience);
  pool.close();
  return outcomes;
}

export const isServed = (outcome: Outcome) => outcome.status === 200;

export function percentServed(outcomes: Outcome[]): number {
  return (100 * outcomes.filter(isServed).length) / outcomes.length;
}

export function during(outcomes: Outcome[], from: number, to: number): Outcome[] {
  return outcomes.filter(({ began }) => began >= from && began < to);
}

export function ofPriority(outcomes: Outcome[], priority: Flow["priority"]): Outcome[] {
  return outcomes.filter(({ flow }) => flow.priority === priority);
}
