// A relay in front of a private PostgreSQL, which fails as a network would.
import net, { type Socket } from "node:net";
import type { TestContext } from "node:test";
import { throughPort } from "./postgres.ts";
import { listen } from "./servers.ts";
import { until } from "./wait.ts";

const ENTRIES = "COPY weir.entries";

interface Drop {
  /** Text that the transaction has sent. */
  of?: string;
  /** Whether the relay is then cut, so that the node cannot ask what became of the commit. */
  andCut?: boolean;
}

class PostgresRelay {
  url = "";
  private state: "open" | "cut" | "frozen" = "open";
  private drop: Required<Drop> | undefined;
  private freezesAt: string | undefined;
  private readonly callers = new Set<Socket>();

  constructor(private readonly port: number) {}

  /** Closes every connection, and each new one. */
  cut(): void {
    this.state = "cut";
    for (const caller of this.callers) caller.destroy();
  }

  /** Leaves connections open, and loses all that is sent on them. */
  freeze(): void {
    this.state = "frozen";
  }

  /** Freezes as the next entries are sent, when their node has the lock. */
  async freezeInNextCommit(): Promise<void> {
    this.freezesAt = ENTRIES;
    await until(() => this.state === "frozen", "a commit is frozen");
    this.freezesAt = undefined;
  }

  restore(): void {
    if (this.state === "frozen") this.cut();
    this.state = "open";
  }

  /** Closes a connection in place of the reply to its next such commit. */
  async dropNextCommit({ of = ENTRIES, andCut = false }: Drop = {}): Promise<void> {
    this.drop = { of, andCut };
    await until(() => this.drop === undefined, `a commit of ${of} is dropped`);
  }

  accept(caller: Socket): void {
    if (this.state === "cut") return void caller.destroy();
    const server = net.connect({ host: "127.0.0.1", port: this.port, noDelay: true });
    this.callers.add(caller);
    for (const event of ["error", "close"]) server.on(event, () => caller.destroy());
    caller.on("close", () => {
      this.callers.delete(caller);
      server.destroy();
    });
    let isWanted = false;
    caller.on("data", (bytes) => {
      if (this.drop && bytes.includes(this.drop.of)) isWanted = true;
      if (this.freezesAt && bytes.includes(this.freezesAt)) this.freeze();
      if (this.state === "open") server.write(bytes);
    });
    server.on("data", (bytes) => {
      if (this.state !== "open") return;
      const commits = bytes.includes("COMMIT\0");
      if (commits && isWanted && this.drop) return this.dropReply(caller);
      if (commits) isWanted = false;
      caller.write(bytes);
    });
  }

  private dropReply(caller: Socket): void {
    if (this.drop?.andCut) this.cut();
    this.drop = undefined;
    caller.destroy();
  }
}

export async function startPostgresRelay(t: TestContext, url: string): Promise<PostgresRelay> {
  const relay = new PostgresRelay(Number(new URL(url).port));
  const server = net.createServer({ noDelay: true }, (caller) => relay.accept(caller));
  relay.url = throughPort(url, await listen(t, server));
  return relay;
}
