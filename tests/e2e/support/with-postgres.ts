// Runs a command with WEIR_TEST_POSTGRES set to a server that lasts as long.
import { spawn } from "node:child_process";
import { Postgres } from "./postgres.ts";

const server = await Postgres.start();
const [command, ...args] = process.argv.slice(2);
const env = { ...process.env, WEIR_TEST_POSTGRES: server.url };
const child = spawn(command, args, { env, stdio: "inherit" });
child.on("exit", (code) => process.exit(code ?? 1));
for (const signal of ["SIGINT", "SIGTERM"] as const) process.on(signal, () => child.kill(signal));
