import { useState } from "preact/hooks";
import { Field, listOf, Select, type Values } from "../shared/form.tsx";
import { type Limit, limitText } from "../shared/limits.ts";

const UNITS = [
  "tokens",
  ["usd", "Dollars"],
  "requests",
  "input_tokens",
  "output_tokens",
  ["concurrent", "Calls at once"],
  ["sessions", "Sessions at once"],
] as const;
const PERIODS = ["second", "minute", "hour", "day", "week", "month", "total"];
const hasPeriod = (unit: string) => unit !== "concurrent" && unit !== "sessions";

function LimitFields({
  row,
  limit,
  onRemove,
}: {
  row: number;
  limit?: Limit;
  onRemove: () => void;
}) {
  const [unit, setUnit] = useState(limit?.unit ?? "tokens");
  const per = limit?.per ?? "day";
  return (
    <li>
      <Field
        label="Limit"
        name={`limit ${row}`}
        type="number"
        min={0}
        step="any"
        defaultValue={limit && `${limit.limit}`}
        required
      />
      <Select label="Unit" name={`unit ${row}`} options={UNITS} initial={unit} onChange={setUnit} />
      {hasPeriod(unit) ? (
        <Select
          label="Per"
          name={`per ${row}`}
          options={[...new Set([...PERIODS, per])]}
          initial={per}
        />
      ) : (
        <span />
      )}
      <Select
        label="Mode"
        name={`mode ${row}`}
        options={["hard", "soft", "shadow"]}
        initial={limit?.mode}
      />
      <Field
        label="On models"
        name={`models ${row}`}
        placeholder="All"
        defaultValue={limit?.models?.join(", ")}
      />
      <button type="button" class="quiet" aria-label="Remove this limit" onClick={onRemove}>
        ✕
      </button>
    </li>
  );
}

export function LimitsEditor({ limits, hint }: { limits: Limit[]; hint: string }) {
  const [{ rows, next }, setRows] = useState({ rows: [...limits.keys()], next: limits.length });
  return (
    <fieldset class="wide limits-editor">
      <legend>
        Limits <small>{hint}</small>
      </legend>
      <ul>
        {rows.map((row) => (
          <LimitFields
            key={row}
            row={row}
            limit={limits[row]}
            onRemove={() => setRows({ rows: rows.filter((other) => other !== row), next })}
          />
        ))}
      </ul>
      <button type="button" onClick={() => setRows({ rows: [...rows, next], next: next + 1 })}>
        Add a limit
      </button>
    </fieldset>
  );
}

/** What the editor does not show, such as an algorithm, stays while a limit is on the same thing. */
export function limitsFrom(values: Values, before: Limit[]): Limit[] {
  const rows = Object.keys(values).flatMap((name) => /^limit (\d+)$/.exec(name)?.[1] ?? []);
  return rows.map((row) => {
    const [unit, per, mode] = ["unit", "per", "mode"].map((name) => values[`${name} ${row}`]);
    const old: Limit | undefined = before[Number(row)];
    const kept = old?.unit === unit && old.per === per ? old : { scope: old?.scope };
    const models = listOf(values[`models ${row}`]);
    const limit = Number(values[`limit ${row}`]);
    return { ...kept, unit, per, limit, mode, models: models.length > 0 ? models : undefined };
  });
}

export function LimitList({ limits, most }: { limits: Limit[]; most: number }) {
  if (limits.length === 0) return <span class="muted">None</span>;
  return (
    <ul class="small">
      {limits.slice(0, most).map((limit, index) => (
        <li key={index}>
          {limitText(limit)}{" "}
          <span class="muted">
            {limit.scope && "each session "}
            {limit.models && `on ${limit.models.join(", ")} `}
            {limit.mode !== "hard" && `${limit.mode} `}
            {index === most - 1 && limits.length > most && `and ${limits.length - most} more`}
          </span>
        </li>
      ))}
    </ul>
  );
}
