export const HOUR_MS = 3_600_000;
export const DAY_MS = 24 * HOUR_MS;

const numbers = (options: Intl.NumberFormatOptions) =>
  new Intl.NumberFormat(undefined, options).format;
const USD = { style: "currency", currency: "USD", currencyDisplay: "narrowSymbol" } as const;
const cents = numbers(USD);
const fractions = numbers({ ...USD, maximumSignificantDigits: 3 });
const finer = numbers({ ...USD, minimumFractionDigits: 4 });

export const count = numbers({ maximumFractionDigits: 0 });
export const compact = numbers({ notation: "compact", maximumSignificantDigits: 3 });

/** A call often costs less than a cent, which must not show as nothing. */
export function dollars(amount: number): string {
  const size = Math.abs(amount);
  if (size === 0 || size >= 1) return cents(amount);
  return size < 0.01 ? fractions(amount) : finer(amount);
}

/** For an axis, whose steps are round. */
export const roundDollars = (amount: number) =>
  amount > 0 && amount < 0.01 ? fractions(amount) : cents(amount);

export const amount = (value: number, unit: string) =>
  unit === "usd" ? dollars(value) : count(value);

export const words = (name: string) => name.replaceAll("_", " ");
export const sentence = (name: string) => name.charAt(0).toUpperCase() + words(name.slice(1));
export const plural = (number: number, noun: string) =>
  `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

/** "1,200 tokens" or "$0.25". */
export const quantity = (value: number, unit: string) =>
  unit === "usd" ? dollars(value) : plural(value, words(unit).replace(/s$/, ""));

export const shortHash = (name: string) => (/^[0-9a-f]{64}$/.test(name) ? name.slice(0, 10) : name);

export const duration = (ms: number) =>
  ms < 1000 ? `${count(ms)} ms` : `${(ms / 1000).toFixed(1)} s`;

/** In the viewer's time zone, with the year only if it is another. */
export function localTime(iso: string, extra: Intl.DateTimeFormatOptions = {}): string {
  const time = new Date(iso);
  const year = time.getFullYear() === new Date().getFullYear() ? undefined : "numeric";
  const parts = { month: "short", day: "numeric", hour: "numeric", minute: "2-digit" } as const;
  return time.toLocaleString(undefined, { year, ...parts, ...extra });
}

export const exactTime = (iso: string) => localTime(iso, { second: "2-digit" });
export const localDate = (iso: string) => localTime(iso, { hour: undefined, minute: undefined });
export function timeRange(from: string, to: string | null): string {
  if (!to) return `Since ${localTime(from)}`;
  const noDate = { year: undefined, month: undefined, day: undefined };
  return `${localTime(from)} to ${localTime(to, localDate(from) === localDate(to) ? noDate : {})}`;
}
export const ago = (ms: number) => new Date(Date.now() - ms).toISOString();

/** Between RFC 3339 and the value of a datetime-local input. */
export const fromInput = (value: string) => (value ? new Date(value).toISOString() : undefined);
export function toInput(iso: string): string {
  const time = new Date(iso);
  return new Date(time.getTime() - time.getTimezoneOffset() * 60_000).toISOString().slice(0, 16);
}
