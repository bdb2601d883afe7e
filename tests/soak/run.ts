// Usage: ./dev soak [MINUTES]
import { MINUTE } from "../e2e/support/clock.ts";
import { thirdsOf } from "./levels.ts";
import { type Findings, soak } from "./soak.ts";

const PROBLEMS_SHOWN = 20;

function counts(names: string[]): string {
  const countOf = (name: string) => names.filter((other) => other === name).length;
  const parts = [...new Set(names)].sort().map((name) => `${countOf(name)} ${name}`);
  return `${names.length}: ${parts.join(", ")}`;
}

function summary({ calls, rows, outages, reloads, samples, problems }: Findings): string {
  const megabytes = thirdsOf(samples, "megabytes").map((median) => median.toFixed(1));
  return [
    `Calls        ${counts(calls.map((call) => call.ending))}`,
    `Errors       ${counts(calls.filter((c) => c.ending === "error").map((c) => `× ${c.status}`))}`,
    `Entries      ${counts(rows.map((row) => row.outcome))}`,
    `Disturbed by ${outages.length} kills and ${reloads} reloads`,
    `Memory       ${megabytes.join(", ")} MB (medians, by thirds of the last process's life)`,
    `Descriptors  ${thirdsOf(samples, "descriptors").join(", ")}`,
    `Problems     ${problems.length}`,
    ...problems.slice(0, PROBLEMS_SHOWN),
  ].join("\n");
}

const [given = "20", ...extra] = process.argv.slice(2);
const minutes = Number(given);
if (!(minutes > 0 && minutes <= 600) || extra.length > 0) {
  console.error("Usage: ./dev soak [MINUTES], where MINUTES is above 0 and at most 600");
  process.exit(2);
}
// Exiting this way runs the handlers that end weir and remove its files.
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.once(signal, () => process.exit(1));
console.error(`soak: running for ${minutes} min`);
const findings = await soak(minutes * MINUTE);
console.log(summary(findings));
process.exitCode = findings.problems.length > 0 ? 1 : 0;
