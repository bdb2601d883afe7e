import { define, type JsonSchema, type Members, type Shape, schemaOf } from "./schema.ts";

export interface Route {
  /** Each may be absent unless `needs` names it. */
  query?: Members;
  needs?: string[];
  headers?: Members;
  body?: Shape;
  /** Media types that the body may have in place of JSON. */
  uploads?: string[];
  reply?: Shape;
  /** Other statuses with which the same reply comes. */
  also?: Record<number, string>;
  /** Media types that the reply may have in place of JSON, with what they hold. */
  text?: Record<string, string>;
  /** The shape of a refusal, if it is not OpenAI's. */
  error?: Shape;
  /** Other paths of the same route. */
  aliases?: string[];
}

export const paths: Record<string, Record<string, JsonSchema>> = {};

define({
  Error: {
    error: {
      message: "string",
      type: "string",
      param: "string? # The field at fault",
      code: "string # Such as rate_limit_exceeded, insufficient_quota or server_is_overloaded",
    },
  },
});

export const paging: Members = { page: "integer # From 1", page_size: "integer" };

export function pageOf(name: string, row: Shape): Members {
  return { [name]: [row], total: "integer", ...paging, total_pages: "integer" };
}

/** Gives a function that describes one route of the area: route("GET /plans", "List plans", {…}). */
export function area(tag: string) {
  return (line: string, summary: string, route: Route): void => {
    const [method, main] = line.toLowerCase().split(" ");
    for (const path of [main, ...(route.aliases ?? [])]) {
      const words = `${method}${path}`.replace(/\/$/, "/slash").match(/[a-z0-9]+/g) ?? [];
      paths[path] ??= {};
      paths[path][method] = {
        operationId: words.join("_"),
        tags: [tag],
        summary,
        parameters: parametersOf(path, route),
        requestBody: bodyOf(route),
        responses: responsesOf(route),
      };
    }
  };
}

function parametersOf(path: string, { query = {}, headers = {}, needs = [] }: Route): object[] {
  const segment = /\{(\w+)\}/.exec(path)?.[1];
  const places = { path: segment ? { [segment]: "string" } : {}, query, header: headers };
  return Object.entries(places).flatMap(([place, members]) =>
    Object.entries(members).map(([written, shape]) => {
      const name = written.replace("?", "");
      const { description, ...schema } = schemaOf(shape);
      return {
        name,
        in: place,
        required: place === "path" || needs.includes(name),
        description,
        schema,
      };
    }),
  );
}

function asJson(shape: Shape | undefined): object | undefined {
  return shape === undefined ? undefined : { "application/json": { schema: schemaOf(shape) } };
}

function bodyOf({ body, uploads = [] }: Route): object | undefined {
  if (body === undefined) return undefined;
  const files = Object.fromEntries(uploads.map((type) => [type, {}]));
  return { required: "required" in schemaOf(body), content: { ...asJson(body), ...files } };
}

function responsesOf({ reply, also = {}, text = {}, error = "Error" }: Route): object {
  const texts = Object.entries(text).map(([type, description]) => [
    type,
    { schema: { type: "string", description } },
  ]);
  const others = Object.entries(also).map(([status, description]) => [
    status,
    { description, content: asJson(reply) },
  ]);
  return {
    200: { description: "Done", content: { ...asJson(reply), ...Object.fromEntries(texts) } },
    ...Object.fromEntries(others),
    default: { description: "Refused, or failed", content: asJson(error) },
  };
}
