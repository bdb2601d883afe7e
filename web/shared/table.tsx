import type { ComponentChildren } from "preact";

export interface Column<Row> {
  name: string;
  cell: (row: Row) => ComponentChildren;
  /** Any of: number, minor (left out on a phone), fit (never wrapped), unnamed. */
  look?: string;
}

interface Props<Row> {
  label: string;
  columns: Column<Row>[];
  rows: Row[];
  empty?: ComponentChildren;
}

export function Table<Row>({ label, columns, rows, empty }: Props<Row>) {
  if (rows.length === 0) return <>{empty}</>;
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it.
    <section class="table" aria-label={`Table of ${label}`} tabIndex={0}>
      <table>
        <thead>
          <tr>
            {columns.map(({ name, look }) => (
              <th key={name} scope="col" class={look}>
                <span>{name}</span>
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row, index) => (
            <tr key={index}>
              {columns.map(({ name, cell, look }) => (
                <td key={name} class={look}>
                  {cell(row) ?? <span class="muted">–</span>}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </section>
  );
}

interface PagerProps {
  page: number;
  hasMore: boolean;
  onChange: (page: number) => void;
}

export function Pager({ page, hasMore, onChange }: PagerProps) {
  if (page === 1 && !hasMore) return null;
  const turn = (label: string, to: number, can: boolean) => (
    // A disabled button would lose the focus.
    <button type="button" aria-disabled={!can} onClick={() => can && onChange(to)}>
      {label}
    </button>
  );
  return (
    <div class="pager">
      <span class="muted small">Page {page}</span>
      {turn("Previous", page - 1, page > 1)}
      {turn("Next", page + 1, hasMore)}
    </div>
  );
}
