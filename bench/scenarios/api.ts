// The time of one call to the metering, usage and operator routes of a gateway that is in use.
import { serial } from "../../tests/e2e/support/wait.ts";
import type { Scenario } from "../support/bench.ts";
import { type Figure, median, millisecondsOf, shown, spread } from "../support/figures.ts";
import { MODELS } from "../support/gateway.ts";
import { startPopulated } from "../support/populated.ts";

const ROUTE_MS = 400;

type Route = [name: string, call: (turn: number) => Promise<unknown>];

function routesOf({ weir, keys, fields }: Awaited<ReturnType<typeof startPopulated>>): Route[] {
  const key = (turn: number) => keys[turn % keys.length];
  const day = (offset: number) => new Date(Date.now() + offset * 864e5).toISOString().slice(0, 10);
  const dates = `start_date=${day(-1)}&end_date=${day(1)}`;
  const get = (path: string, query = "", remark = ""): Route => [
    `\`${path}\`${remark}`,
    (turn) => weir.get(`${path}?${query.replace("KEY", key(turn))}`),
  ];
  const own = (path: string): Route => [`\`${path}\``, (turn) => weir.get(path, key(turn))];
  const post = (path: string, body: (turn: number) => object): Route => [
    `\`${path}\``,
    (turn) => weir.post(path, body(turn)),
  ];
  const meter = (step: string, id: string, turn: number, tokens: object = {}) =>
    weir.post(`/meter/${step}`, { request_id: `${id}-${turn}`, key: key(turn), ...tokens });
  const input = { model: MODELS[0], input_tokens: 900 };
  const reserved = (step: string, tokens?: object): Route => [
    `\`/meter/reserve\`, then \`${step}\``,
    async (turn) => {
      await meter("reserve", step, turn, { ...input, max_output_tokens: 256 });
      await meter(step, step, turn, tokens);
    },
  ];
  const used = { ...input, output_tokens: 100 };
  return [
    ["`/meter/settle`", (turn) => meter("settle", "alone", turn, used)],
    reserved("settle", used),
    reserved("release"),
    own("/v1/usage"),
    own("/v1/usage/history"),
    own("/v1/models"),
    post("/key/generate", () => fields),
    post("/key/update", (turn) => ({ key: key(turn), metadata: { turn } })),
    get("/key/info", "key=KEY"),
    get("/key/list", "size=100&return_full_object=true", ", 100 rows"),
    get("/user/info", `user_id=${fields.user_id}`),
    get("/team/info", `team_id=${fields.team_id}`),
    get("/user/list"),
    get("/team/list"),
    get("/spend/logs", "api_key=KEY", ", one key"),
    get("/spend/logs", dates, ", by day"),
    get("/spend/logs/v2", dates, ", a page"),
    get("/audit"),
    get("/health/readiness"),
    ["`/metrics`", () => weir.text("/metrics")],
  ];
}

export const api: Scenario = async (bench) => {
  const populated = await startPopulated(bench);
  const { program } = populated.weir;
  const figures: Figure[] = [];
  for (const [name, call] of routesOf(populated)) {
    const first = await millisecondsOf(() => call(0));
    const count = Math.min(bench.size(200, 5), Math.max(3, Math.round(ROUTE_MS / first)));
    const before = program.cpuMicros;
    const times = await serial(count, (turn) => millisecondsOf(() => call(turn + 1)));
    const cpu = (program.cpuMicros - before) / count / 1000;
    const note = `${spread(times)}; the first ${shown(first)}; CPU ${shown(cpu)} ms`;
    figures.push({ name, value: median(times), unit: "ms", note });
  }
  return figures;
};
