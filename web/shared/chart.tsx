import { useEffect, useRef, useState } from "preact/hooks";
import uPlot from "uplot";
import "uplot/dist/uPlot.min.css";
import { compact, dollars, roundDollars } from "./format.ts";

export interface Series {
  name: string;
  /** The CSS variable of its colour. */
  colour: string;
  values: number[];
}

interface Props {
  label: string;
  /** One for each bar. */
  steps: string[];
  series: Series[];
  /** Otherwise they are counts. */
  inDollars?: boolean;
}

const HEIGHT = 200;
const DARK = matchMedia("(prefers-color-scheme: dark)");
const WHOLE_STEPS = Array.from({ length: 16 }, (_, power) =>
  [1, 2, 5].map((digit) => digit * 10 ** power),
).flat();

const variable = (name: string) => getComputedStyle(document.body).getPropertyValue(name);

/** Running totals, the tallest first, so that each is drawn over the one before. */
function stacked({ steps, series }: Props): uPlot.AlignedData {
  const totals = series.map((_, top) =>
    steps.map((_, step) =>
      series.slice(0, top + 1).reduce((sum, { values }) => sum + Math.max(0, values[step]), 0),
    ),
  );
  return [steps.map((_, step) => step), ...totals.reverse()];
}

function optionsFor(props: () => Props, onHover: (step?: number) => void): uPlot.Options {
  const axis = {
    stroke: () => variable("--muted"),
    font: `12px ${variable("--font")}`,
    ticks: { show: false },
  };
  const paths = uPlot.paths.bars?.({ size: [0.7, 40] });
  const bars = props().series.map(({ colour }) => ({
    paths,
    width: 0,
    fill: () => variable(colour),
    points: { show: false },
  }));
  return {
    width: 0,
    height: HEIGHT,
    padding: [10, 18, 0, 0],
    legend: { show: false },
    cursor: { y: false, points: { show: false }, drag: { x: false } },
    scales: {
      x: { time: false, range: () => [-0.5, props().steps.length - 0.5] },
      y: { range: (_plot, _min, max) => [0, max > 0 ? max * 1.05 : 1] },
    },
    axes: [
      {
        ...axis,
        size: 32,
        gap: 10,
        space: 80,
        incrs: WHOLE_STEPS,
        grid: { show: false },
        values: (_plot, ticks) => ticks.map((step) => props().steps[step] ?? ""),
      },
      {
        ...axis,
        size: props().inDollars ? 66 : 46,
        space: 40,
        incrs: props().inDollars ? undefined : WHOLE_STEPS,
        grid: { stroke: () => variable("--line"), width: 1 },
        values: (_plot, ticks) => ticks.map(props().inDollars ? roundDollars : compact),
      },
    ],
    series: [{}, ...bars.reverse()],
    hooks: { setCursor: [(plot) => onHover(plot.cursor.idx ?? undefined)] },
  };
}

/** Stacked bars. The legend shows the values of the bar under the pointer. */
export function Chart(props: Props) {
  const { label, steps, series, inDollars } = props;
  const format = inDollars ? dollars : compact;
  const box = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot>();
  const latest = useRef(props);
  latest.current = props;
  const [hovered, setHovered] = useState<number>();
  const layout = `${series.map(({ colour }) => colour)} ${inDollars}`;

  useEffect(() => {
    if (!box.current || !layout) return;
    const options = optionsFor(() => latest.current, setHovered);
    const made = new uPlot(options, stacked(latest.current), box.current);
    plot.current = made;
    const sizes = new ResizeObserver(([{ contentRect }]) =>
      made.setSize({ width: contentRect.width, height: HEIGHT }),
    );
    sizes.observe(box.current);
    const recolour = () => made.redraw();
    DARK.addEventListener("change", recolour);
    return () => {
      DARK.removeEventListener("change", recolour);
      sizes.disconnect();
      made.destroy();
    };
  }, [layout]);
  useEffect(() => plot.current?.setData(stacked(props)), [props]);

  return (
    <div>
      <div class="chart" ref={box} role="img" aria-label={label} />
      <ul class="legend">
        {series.map(({ name, colour, values }) => (
          <li key={name}>
            <Swatch colour={colour} />
            {name} {hovered !== undefined && <b>{format(values[hovered] ?? 0)}</b>}
          </li>
        ))}
        {hovered !== undefined && <li>{steps[hovered]}</li>}
      </ul>
    </div>
  );
}

export function Swatch({ colour }: { colour: string }) {
  return <i class="swatch" style={{ background: `var(${colour})` }} />;
}
