// Runs the mock provider by itself. GET /counts tells what it has served.
//   npx tsx tests/e2e/support/run-provider.ts --port 8000 --behaviour '{"eventDelayMs": 20}'
import { parseArgs } from "node:util";
import { MockProvider } from "./provider.ts";

const { values } = parseArgs({
  options: { port: { type: "string" }, behaviour: { type: "string" } },
});
const provider = await MockProvider.start({
  port: Number(values.port ?? 0),
  behaviour: JSON.parse(values.behaviour ?? "{}"),
  record: false,
});
console.log(`The mock provider is listening on ${provider.url}`);
