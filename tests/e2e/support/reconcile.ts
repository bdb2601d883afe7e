import { type Call, type Json, ok } from "./http.ts";
import type { Weir } from "./weir.ts";

type Row = Record<string, unknown>;

export function csvOf(rows: Row[]): string {
  const names = Object.keys(rows[0]);
  const lines = [names, ...rows.map((row) => names.map((name) => row[name] ?? ""))];
  return lines.map((cells) => `${cells.join(",")}\n`).join("");
}

export function jsonLinesOf(rows: Row[]): string {
  return rows.map((row) => `${JSON.stringify(row)}\n`).join("");
}

/** Sends a file as curl --data-binary does. */
export function sendFile(weir: Weir, file: string, query = ""): Promise<Call> {
  const headers = { "content-type": "application/x-www-form-urlencoded" };
  return weir.request("POST", `/reconcile?${query}`, { key: weir.masterKey, body: file, headers });
}

/** The report on a file or, with none, that of the inside checks. */
export async function reconcile(weir: Weir, file?: string, query = ""): Promise<Json> {
  const sent =
    file === undefined ? weir.post(`/reconcile?${query}`, undefined) : sendFile(weir, file, query);
  const report = ok(await sent);
  if (report.state !== "done") throw new Error(`The run is ${report.state}: ${report.error}`);
  return report;
}

/** Its findings as "kind name", sorted. */
export function findingsOf(report: Json, name = "request_id"): string[] {
  return report.findings.map((finding: Json) => `${finding.kind} ${finding[name]}`).sort();
}
