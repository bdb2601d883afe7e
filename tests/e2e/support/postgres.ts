// Private PostgreSQL servers on loopback, from Debian's package.
import { type ChildProcess, execFileSync, spawn, spawnSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import net, { type AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { until } from "./wait.ts";

const GIVEN_SERVER = process.env.WEIR_TEST_POSTGRES;
/** Random, since the machine's other users can reach loopback too. */
export const DATABASE_PASSWORD = GIVEN_SERVER
  ? new URL(GIVEN_SERVER).password
  : `database-secret-${randomBytes(12).toString("hex")}`;
const DEBIAN_VERSIONS = "/usr/lib/postgresql";
const NOBODY = 65_534;
/** Neither PostgreSQL nor PgBouncer runs as root. */
const SERVER_USER = process.getuid?.() === 0 ? { uid: NOBODY, gid: NOBODY } : {};

function program(name: string): string {
  if (!existsSync(DEBIAN_VERSIONS)) return name;
  const newest = Math.max(...readdirSync(DEBIAN_VERSIONS).map(Number));
  return join(DEBIAN_VERSIONS, `${newest}`, "bin", name);
}

export async function unusedPort(): Promise<number> {
  const server = net.createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

/** Runs SQL in weir's schema. Gives a line a row, with | between the columns. */
export function sql(url: string, statements: string): string {
  const input = `SET search_path = weir; ${statements}`;
  const options = ["-XqAt", "-v", "ON_ERROR_STOP=1", url];
  const output = execFileSync(program("psql"), options, { input, maxBuffer: 1 << 28 });
  return output.toString().trim();
}

/** The same database, reached through another port on loopback. */
export function throughPort(url: string, port: number): string {
  return url.replace(/:\d+\//, `:${port}/`);
}

/** A server process and its files. Both go when this process ends, if not before. */
abstract class DatabaseServer {
  protected readonly dir = mkdtempSync(join(tmpdir(), "weir-postgres-"));
  private child: ChildProcess | undefined;
  private log = "";

  protected constructor(readonly port: number) {
    if (SERVER_USER.uid) chownSync(this.dir, NOBODY, NOBODY);
    process.setMaxListeners(process.getMaxListeners() + 1).once("exit", () => this.dispose());
  }

  get url(): string {
    return `postgresql://weir:${DATABASE_PASSWORD}@127.0.0.1:${this.port}/postgres`;
  }

  get pid(): number {
    return this.child?.pid ?? 0;
  }

  protected abstract command(): string[];

  async start(): Promise<void> {
    const [name, ...args] = this.command();
    const child = spawn(name, args, { ...SERVER_USER, cwd: this.dir, stdio: "pipe" });
    this.child = child;
    child.stderr.setEncoding("utf8").on("data", (text: string) => {
      this.log = (this.log + text).slice(-4000);
    });
    await until(() => {
      if (child.exitCode !== null) throw new Error(`${name} ended:\n${this.log}`);
      return spawnSync(program("pg_isready"), ["-d", this.url]).status === 0;
    }, `${name} is ready`);
    // It must not keep a finished test file running.
    for (const handle of [child, ...child.stdio]) (handle as net.Socket).unref();
  }

  /** SIGINT is a clean stop. SIGQUIT ends PostgreSQL as a crash would. */
  async stop(signal: NodeJS.Signals = "SIGINT"): Promise<void> {
    const child = this.child;
    if (!child) return;
    child.kill(signal);
    await until(() => child.exitCode !== null || child.signalCode !== null, "the server ends");
  }

  dispose(): void {
    this.child?.kill("SIGQUIT");
    rmSync(this.dir, { recursive: true, force: true, maxRetries: 5 });
  }
}

export class Postgres extends DatabaseServer {
  /** Without syncs it is quicker, and only a power cut could tell. */
  private settings = ["fsync=off"];

  static async start(settings?: string[]): Promise<Postgres> {
    const server = new Postgres(await unusedPort());
    server.settings = settings ?? server.settings;
    writeFileSync(join(server.dir, "password"), DATABASE_PASSWORD, { mode: 0o644 });
    const options = "-D data -U weir --pwfile=password -A scram-sha-256 -E UTF8 --no-locale -N";
    const where = { ...SERVER_USER, cwd: server.dir, stdio: "pipe" as const };
    execFileSync(program("initdb"), options.split(" "), where);
    await server.start();
    return server;
  }

  protected command(): string[] {
    const address = ["listen_addresses=127.0.0.1", `port=${this.port}`, "unix_socket_directories="];
    const settings = [...address, "max_connections=300", ...this.settings];
    return [program("postgres"), "-D", "data", ...settings.flatMap((each) => ["-c", each])];
  }
}

/** PgBouncer in transaction mode, which gives each transaction the next of a few connections. */
export class PgBouncer extends DatabaseServer {
  static async start(serverUrl: string): Promise<PgBouncer> {
    const pooler = new PgBouncer(await unusedPort());
    const settings = `[databases]
* = host=127.0.0.1 port=${new URL(serverUrl).port}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = ${pooler.port}
unix_socket_dir =
auth_type = scram-sha-256
auth_file = users
pool_mode = transaction
default_pool_size = 5
server_round_robin = 1
server_reset_query_always = 1
`;
    writeFileSync(join(pooler.dir, "pgbouncer.ini"), settings, { mode: 0o644 });
    writeFileSync(join(pooler.dir, "users"), `"weir" "${DATABASE_PASSWORD}"\n`, { mode: 0o644 });
    await pooler.start();
    return pooler;
  }

  protected command(): string[] {
    return [
      existsSync("/usr/sbin/pgbouncer") ? "/usr/sbin/pgbouncer" : "pgbouncer",
      "pgbouncer.ini",
    ];
  }
}

let sharedServer: Promise<string> | undefined;

/** The URL of a new, empty database: on this server, else WEIR_TEST_POSTGRES, else one a process. */
export async function newDatabase(server?: Postgres): Promise<string> {
  let url = server?.url ?? GIVEN_SERVER;
  if (!url) {
    sharedServer ??= Postgres.start().then((started) => started.url);
    url = await sharedServer;
  }
  const name = `test_${randomBytes(8).toString("hex")}`;
  sql(url, `CREATE DATABASE ${name}`);
  return url.replace(/[^/]*$/, name);
}
