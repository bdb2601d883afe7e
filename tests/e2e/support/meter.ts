import type { Call } from "./http.ts";
import { MODEL, type Weir } from "./weir.ts";

/** The metering API for one key. Unless told otherwise a call is 900 tokens in and 100 out. */
export function meterFor(weir: Weir, key: string) {
  const call = (request_id: string) => ({ request_id, key, model: MODEL, input_tokens: 900 });
  const settlement = (id: string, fields: object = {}) => ({
    ...call(id),
    output_tokens: 100,
    ...fields,
  });
  return {
    settlement,
    reserve: (id: string, fields: object = {}): Promise<Call> =>
      weir.post("/meter/reserve", { ...call(id), max_output_tokens: 100, ...fields }),
    settle: (id: string, fields: object = {}): Promise<Call> =>
      weir.post("/meter/settle", settlement(id, fields)),
    release: (request_id: string): Promise<Call> =>
      weir.post("/meter/release", { request_id, key }),
  };
}
