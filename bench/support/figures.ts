export interface Figure {
  name: string;
  /** Absent if nothing was measured. */
  value?: number;
  unit?: string;
  atMost?: number;
  atLeast?: number;
  note?: string;
}

export const TABLE_HEAD =
  "| Scenario | Figure | Measured | Target | Result | Notes |\n|---|---|--:|--:|---|---|";

/** Three significant digits. */
export function shown(value: number): string {
  return value.toLocaleString("en-US", { maximumSignificantDigits: 3 });
}

export function shownBytes(bytes: number): string {
  return bytes < 1e6 ? `${shown(bytes / 1000)} KB` : `${shown(bytes / 1e6)} MB`;
}

export function tableRow(scenario: string, figure: Figure): string {
  const { name, value, unit = "", atMost, atLeast, note = "" } = figure;
  const amount = (number: number) => shown(number) + (/^[×%]/.test(unit) ? "" : " ") + unit;
  const targets = [];
  if (atLeast !== undefined) targets.push(`≥ ${amount(atLeast)}`);
  if (atMost !== undefined) targets.push(`≤ ${amount(atMost)}`);
  let result = "";
  if (value !== undefined && targets.length > 0) {
    result = value >= (atLeast ?? value) && value <= (atMost ?? value) ? "met" : "**missed**";
  }
  const measured = value === undefined ? "" : amount(value);
  return `| ${[scenario, name, measured, targets.join(", "), result, note].join(" | ")} |`;
}

export function quantile(samples: number[], share: number): number {
  const sorted = [...samples].sort((a, b) => a - b);
  const place = (sorted.length - 1) * share;
  const below = sorted[Math.floor(place)];
  return below + (sorted[Math.ceil(place)] - below) * (place % 1);
}

export function median(samples: number[]): number {
  return quantile(samples, 0.5);
}

/** The range of the middle half of the samples. */
export function spread(samples: number[]): string {
  return `${shown(quantile(samples, 0.25))} to ${shown(quantile(samples, 0.75))}`;
}

/** The median as a figure's value, and the spread as its note. */
export function summary(samples: number[]): Pick<Figure, "value" | "note"> {
  return { value: median(samples), note: `middle half of ${samples.length}: ${spread(samples)}` };
}

/** Samples two things in turn, swapping who goes first, so that drift falls on both alike. */
export async function interleave<T>(
  rounds: number,
  ...samplers: [() => Promise<T>, () => Promise<T>]
): Promise<[T[], T[]]> {
  const samples: [T[], T[]] = [[], []];
  for (let round = 0; round < rounds; round++) {
    for (const side of round % 2 === 0 ? [0, 1] : [1, 0]) {
      samples[side].push(await samplers[side]());
    }
  }
  return samples;
}

export async function millisecondsOf(job: () => Promise<unknown>): Promise<number> {
  const started = performance.now();
  await job();
  return performance.now() - started;
}
