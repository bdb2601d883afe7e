import { useState } from "preact/hooks";
import { Chart, Swatch } from "../shared/chart.tsx";
import { ActionButton, Toggle } from "../shared/form.tsx";
import { compact, DAY_MS, dollars } from "../shared/format.ts";
import { useGet, useReloadOn } from "../shared/load.ts";
import { Bar, Card, Empty, Loaded } from "../shared/parts.tsx";
import { useApi } from "../shared/session.tsx";

type Measure = "tokens" | "usd" | "requests";
type Row = { start: string; model: string } & Record<Measure, number>;

interface Days {
  timezone: string;
  data: Row[];
}

const DAYS = 31;
const MODELS_MAX = 6;
const MEASURES = ["tokens", ["usd", "Cost"], "requests"] as const;

/** Midnight UTC of the date that a time has in the plan's zone, whose days the rows are. */
function dayIn(timeZone: string): (time: number) => number {
  const dates = new Intl.DateTimeFormat("en-US", { timeZone, dateStyle: "medium" });
  return (time) => Date.parse(`${dates.format(time)} UTC`);
}

/** One for each model, the most used first. The least used share the last. */
function seriesOf({ timezone, data }: Days, measure: Measure) {
  const dayOf = dayIn(timezone);
  const rows = data.map((row) => ({ ...row, day: dayOf(Date.parse(row.start)) }));
  const today = rows.reduce((last, { day }) => Math.max(last, day), dayOf(Date.now()));
  const days = Array.from({ length: DAYS }, (_, index) => today - (DAYS - 1 - index) * DAY_MS);
  const sum = (some: Row[]) => some.reduce((total, row) => total + row[measure], 0);
  const totalOf = (model: string) => sum(rows.filter((row) => row.model === model));
  const models = [...new Set(rows.map(({ model }) => model))]
    .map((model) => ({ model, total: totalOf(model) }))
    .sort((a, b) => b.total - a.total)
    .map(({ model }) => model);

  const series = models.slice(0, MODELS_MAX).map((model, index) => {
    const members = index < MODELS_MAX - 1 ? [model] : models.slice(index);
    const own = rows.filter((row) => members.includes(row.model));
    return {
      name: members.length > 1 ? `${members.length} other models` : model || "Compensation",
      colour: `--series-${index}`,
      total: sum(own),
      values: days.map((day) => sum(own.filter((row) => row.day === day))),
    };
  });
  const label = { month: "short", day: "numeric", timeZone: "UTC" } as const;
  return { series, steps: days.map((day) => new Date(day).toLocaleDateString(undefined, label)) };
}

function Charts({ days, measure }: { days: Days; measure: Measure }) {
  if (days.data.length === 0) {
    return <Empty title="Nothing used yet">Each day's use will show here, by model.</Empty>;
  }
  const { series, steps } = seriesOf(days, measure);
  const format = measure === "usd" ? dollars : compact;
  return (
    <div class="history">
      <Chart
        label="Use on each day, by model"
        {...{ series, steps }}
        inDollars={measure === "usd"}
      />
      <ul class="stack" aria-label="Use by model">
        {series.map(({ name, colour, total }) => (
          <li key={name} class="share">
            <span>
              <Swatch colour={colour} />
              {name}
            </span>
            <b>{format(total)}</b>
            <Bar
              label={name}
              value={total}
              max={series[0].total}
              text={format(total)}
              colour={colour}
            />
          </li>
        ))}
      </ul>
    </div>
  );
}

export function History({ viewed: key, charges }: { viewed?: string; charges: number }) {
  const api = useApi();
  const [measure, setMeasure] = useState<Measure>("tokens");
  const history = useGet<Days>("/v1/usage/history", { key });
  useReloadOn(charges, history, 5000);
  const download = () => api.download("/v1/usage/history", { key, format: "csv" }, "usage.csv");
  return (
    <Card
      title="By day and model"
      note={`The last ${DAYS} days${history.data ? `, in ${history.data.timezone}` : ""}.`}
      tools={
        <>
          <Toggle
            label="Measure"
            options={MEASURES}
            value={measure}
            onChange={(value) => setMeasure(value as Measure)}
          />
          <ActionButton label="CSV" job={download} />
        </>
      }
    >
      <Loaded from={history}>{(days) => <Charts days={days} measure={measure} />}</Loaded>
    </Card>
  );
}
