import assert from "node:assert/strict";
import { Ajv2020 } from "ajv/dist/2020.js";
import { type Call, type Json, ok } from "./http.ts";
import type { Weir } from "./weir.ts";

const TIME = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z$/;

/** Clients are told to expect new members. Here one that is not described is a fault. */
function closed(_name: string, value: Json): Json {
  const listsMembers = value?.type?.includes?.("object") && value.properties;
  return listsMembers ? { additionalProperties: false, ...value } : value;
}

/** The gateway's own /openapi.json, and requests that are held to it. */
export class Contract {
  /** Every operation, under a name such as "GET /plans/{name}". */
  readonly operations = new Map<string, Json>();
  /** Those that have been seen to succeed. */
  readonly proven = new Set<string>();
  private readonly ajv = new Ajv2020({ strict: false, formats: { "date-time": TIME } });

  private constructor(
    private readonly weir: Weir,
    readonly document: Json,
  ) {
    for (const [path, methods] of Object.entries<Json>(document.paths)) {
      for (const [method, operation] of Object.entries(methods)) {
        this.operations.set(`${method.toUpperCase()} ${path}`, operation);
      }
    }
    this.ajv.addSchema({ components: document.components }, "weir");
  }

  static async of(weir: Weir): Promise<Contract> {
    const served = JSON.stringify(ok(await weir.get("/openapi.json")));
    return new Contract(
      weir,
      JSON.parse(served.replaceAll('"#/components', '"weir#/components'), closed),
    );
  }

  /** The body of a request, such as "GET /plans/pro", that must succeed. */
  async call(line: string, body?: unknown, key = this.weir.masterKey): Promise<Json> {
    const [method, target] = line.split(" ");
    const headers: Record<string, string> = Buffer.isBuffer(body)
      ? { "content-type": "application/octet-stream" }
      : {};
    const reply = await this.weir.request(method, target, { key, body, headers });
    assert.ok(reply.status < 300, `${line}: ${reply.status} ${reply.text}`);
    this.checkRequest(line, body);
    return this.checkReply(line, reply);
  }

  checkReply(line: string, reply: Call): Json {
    const name = this.nameOf(line);
    const { responses } = this.operations.get(name);
    const type = reply.headers["content-type"]?.split(";")[0] ?? "";
    const content = (responses[reply.status] ?? responses.default).content[type];
    assert.ok(content, `${line} is not said to give ${reply.status} as ${type}`);
    const body = type === "application/json" ? reply.body : reply.text;
    this.check(content.schema, body, `The reply to ${line}`);
    if (reply.status < 300) this.proven.add(name);
    return body;
  }

  check(schema: Json, value: unknown, what: string): void {
    const fits = this.ajv.validate(schema, value);
    assert.ok(fits, `${what}: ${JSON.stringify(this.ajv.errors)}\n${JSON.stringify(value)}`);
  }

  private checkRequest(line: string, body: unknown): void {
    const { parameters, requestBody } = this.operations.get(this.nameOf(line));
    for (const name of new URLSearchParams(line.split("?")[1]).keys()) {
      assert.ok(
        parameters.some((each: Json) => each.name === name),
        `${line}: ${name} is not described`,
      );
    }
    if (body === undefined || Buffer.isBuffer(body)) return;
    this.check(requestBody.content["application/json"].schema, body, `The body of ${line}`);
  }

  private nameOf(line: string): string {
    const [bare] = line.split("?");
    const matches = (name: string) =>
      new RegExp(`^${name.replace(/\{\w+\}/, "[^/]+")}$`).test(bare);
    const name = this.operations.has(bare) ? bare : [...this.operations.keys()].find(matches);
    assert.ok(name, `${line} is not described`);
    return name;
  }
}
