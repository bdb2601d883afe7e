import type { ComponentChildren } from "preact";
import type { Loading } from "./load.ts";

export type Tone = "good" | "warn" | "bad" | "info" | "plain";

interface Parent {
  children?: ComponentChildren;
}

interface Headed extends Parent {
  title: string;
  note?: ComponentChildren;
  tools?: ComponentChildren;
}

export function Card({ title, note, tools, children }: Headed) {
  return (
    <section class="card" aria-label={title}>
      <header class="heading">
        <div>
          <h2>{title}</h2>
          {note && <p class="muted small">{note}</p>}
        </div>
        {tools && <div class="tools">{tools}</div>}
      </header>
      {children}
    </section>
  );
}

export function Page({ title, note, tools, children }: Headed) {
  return (
    <>
      <header class="heading">
        <div>
          <h1>{title}</h1>
          {note && <p class="muted">{note}</p>}
        </div>
        {tools && <div class="tools">{tools}</div>}
      </header>
      {children}
    </>
  );
}

export function Badge({ tone = "plain", children }: Parent & { tone?: Tone }) {
  return <span class={`badge ${tone}`}>{children}</span>;
}

export function Notice({ tone, children }: Parent & { tone: Tone }) {
  return (
    <div class={`notice ${tone}`} role={tone === "bad" ? "alert" : "status"}>
      {children}
    </div>
  );
}

export function Empty({ title, children }: Parent & { title: string }) {
  return (
    <div class="empty">
      <strong>{title}</strong>
      <p>{children}</p>
    </div>
  );
}

/** What was loaded, or why it is not there. */
export function Loaded<T>(props: { from: Loading<T>; children: (data: T) => ComponentChildren }) {
  const { data, error, stale, reload } = props.from;
  return (
    <>
      {stale && <div class="loading working" />}
      {error && (
        <Notice tone="bad">
          <span>
            {error} {data !== undefined && "What is shown may be out of date."}
          </span>
          <button type="button" onClick={reload}>
            Try again
          </button>
        </Notice>
      )}
      {data !== undefined ? props.children(data) : !error && <p class="empty loading">Loading…</p>}
    </>
  );
}

type Pair = readonly [name: string, value: ComponentChildren, note?: ComponentChildren];

/** Named values. Those that are absent are left out. */
export function Pairs({ look, items }: { look: "stats" | "facts" | "figures"; items: Pair[] }) {
  const present = items.filter(([, value]) => value || value === 0);
  return (
    <dl class={look}>
      {present.map(([name, value, note]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>
            {value}
            {note && <small>{note}</small>}
          </dd>
        </div>
      ))}
    </dl>
  );
}

interface BarProps {
  label: string;
  value: number;
  /** Drawn hatched, after the value. */
  held?: number;
  max: number;
  text?: string;
  tone?: Tone;
  /** A CSS variable, in place of the tone's colour. */
  colour?: string;
}

export function Bar({ label, value, held = 0, max, text, tone = "info", colour }: BarProps) {
  const within = Math.max(0, Math.min(value, max));
  const width = (part: number) => ({
    width: `${max > 0 ? (100 * part) / max : 0}%`,
    minWidth: part > 0 ? "3px" : 0,
  });
  return (
    <div
      class={`bar ${tone}`}
      style={{ "--fill": colour && `var(${colour})` }}
      role="progressbar"
      aria-label={label}
      aria-valuemin={0}
      aria-valuemax={max}
      aria-valuenow={within}
      aria-valuetext={text}
    >
      <div style={width(within)} />
      <div class="held" style={width(Math.min(held, max - within))} />
    </div>
  );
}
