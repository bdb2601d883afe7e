import http from "node:http";
import { WORD } from "../e2e/support/prompts.ts";
import { ROUTES } from "../e2e/support/protocols.ts";
import { PATIENCE_MS } from "../e2e/support/wait.ts";
import type { Plan } from "./plan.ts";

/** "left" is by the caller's own choice or sloth; "cut" is not. */
export type Ending = "complete" | "error" | "left" | "cut";

/** What a caller saw of its call. */
export interface CallRecord {
  plan: Plan;
  key: string;
  ending: Ending;
  status: number;
  requestId?: string;
  startedAt: number;
  endedAt: number;
}

export const IMPATIENT = "-impatient";

const LAST_EVENT = /data: \[DONE\]|event: response\.completed|event: message_stop/;
const TAIL_LENGTH = 1000;

function bodyOf(plan: Plan): string {
  const { body } = ROUTES[plan.protocol];
  const model = body.model + (plan.fault === "silence" ? IMPATIENT : "");
  const text = JSON.stringify({ ...body, model, stream: plan.stream || undefined, plan });
  return text.replace("Hello", WORD.repeat(plan.promptWords));
}

export function call(url: string, agent: http.Agent, key: string, plan: Plan): Promise<CallRecord> {
  const startedAt = performance.now();
  const headers = { authorization: `Bearer ${key}`, "x-session-id": plan.id };
  const options = { method: "POST", agent, headers, timeout: PATIENCE_MS };
  const request = http.request(url + ROUTES[plan.protocol].path, options);
  let response: http.IncomingMessage | undefined;
  let tail = "";
  let hasLeft = plan.pauseMs !== undefined;

  const leave = () => {
    hasLeft = true;
    const { socket } = request;
    if (plan.leave?.by === "reset" && socket && !socket.connecting) socket.resetAndDestroy();
    else request.destroy();
  };
  const leaving = plan.leave && setTimeout(leave, plan.leave.afterMs);
  // A client may stop reading at the last event, so that counts as the end.
  const ending = (): Ending => {
    const isWhole = plan.stream ? LAST_EVENT.test(tail) : response?.complete;
    if (response?.statusCode === 200 && isWhole) return "complete";
    if (response?.complete) return "error";
    return hasLeft ? "left" : "cut";
  };

  return new Promise((resolve) => {
    const end = () => {
      clearTimeout(leaving);
      const status = response?.statusCode ?? 0;
      const requestId = response?.headers["x-request-id"] as string | undefined;
      const endedAt = performance.now();
      resolve({ plan, key, ending: ending(), status, requestId, startedAt, endedAt });
    };
    request.on("timeout", () => request.destroy());
    request.on("error", () => response ?? end());
    request.on("response", (head) => {
      response = head;
      head.on("close", end).on("data", (bytes: Buffer) => {
        tail = (tail + bytes.subarray(-TAIL_LENGTH)).slice(-TAIL_LENGTH);
      });
      if (plan.pauseMs === undefined) return;
      head.pause();
      setTimeout(() => head.resume(), plan.pauseMs);
    });
    request.end(bodyOf(plan));
  });
}
