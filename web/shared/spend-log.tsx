import { count, dollars, duration, exactTime, sentence } from "./format.ts";
import { Badge, type Tone } from "./parts.tsx";
import type { Column } from "./table.tsx";

export interface LogRow {
  request_id: string;
  provider_id: string | null;
  startTime: string;
  api_key: string;
  user: string | null;
  team_id: string | null;
  end_user: string | null;
  session_id: string | null;
  plan: string | null;
  model: string;
  model_id: string | null;
  prompt_tokens: number;
  completion_tokens: number;
  cached_tokens: number;
  reasoning_tokens: number;
  request_duration_ms: number;
  spend: number;
  price: string | null;
  outcome: string;
  estimated: boolean;
}

export interface LogPage {
  data: LogRow[];
  has_more: boolean;
}

const OUTCOMES: Record<string, [string, Tone]> = {
  success: ["Served", "good"],
  provider_error: ["Failed", "bad"],
  caller_left: ["Hung up", "warn"],
};

export function Outcome({ row }: { row: LogRow }) {
  const [text, tone] = OUTCOMES[row.outcome] ?? [sentence(row.outcome), "info"];
  return <Badge tone={tone}>{row.estimated ? `${text}, estimated` : text}</Badge>;
}

/** A phone has no room for the outcome's column, so an unusual one goes under the model. */
function Model({ row }: { row: LogRow }) {
  return (
    <>
      {row.model}
      {row.outcome !== "success" && (
        <div class="phone-only">
          <Outcome row={row} />
        </div>
      )}
    </>
  );
}

/** Corrections and calls that were only reported have no duration. */
export const took = ({ request_duration_ms: ms }: LogRow) => (ms > 0 ? duration(ms) : undefined);

export const TIME_COLUMN: Column<LogRow> = {
  name: "Time",
  look: "fit",
  cell: (row) => exactTime(row.startTime),
};

export const CALL_COLUMNS: Column<LogRow>[] = [
  { name: "Model", cell: (row) => <Model row={row} /> },
  { name: "Outcome", look: "minor", cell: (row) => <Outcome row={row} /> },
  { name: "Input", look: "number minor", cell: (row) => count(row.prompt_tokens) },
  { name: "Output", look: "number minor", cell: (row) => count(row.completion_tokens) },
  { name: "Took", look: "number minor", cell: took },
  { name: "Cost", look: "number", cell: (row) => dollars(row.spend) },
];
