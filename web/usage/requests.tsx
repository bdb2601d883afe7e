import { useState } from "preact/hooks";
import { useGet, useReloadOn } from "../shared/load.ts";
import { Card, Empty, Loaded } from "../shared/parts.tsx";
import { CALL_COLUMNS, type LogPage, TIME_COLUMN } from "../shared/spend-log.tsx";
import { Pager, Table } from "../shared/table.tsx";

export function RecentRequests({ hash, charges }: { hash?: string; charges: number }) {
  const [page, setPage] = useState(1);
  const log = useGet<LogPage>("/spend/logs/v2", {
    api_key: hash,
    page,
    page_size: 10,
    count: false,
    compensation: false,
  });
  useReloadOn(charges, log, 1000);
  return (
    <Card title="Recent requests">
      <Loaded from={log}>
        {({ data, has_more }) => (
          <>
            <Table
              label="requests"
              columns={[TIME_COLUMN, ...CALL_COLUMNS]}
              rows={data}
              empty={
                <Empty title="No requests yet">
                  Each call shows here as it ends, with its cost.
                </Empty>
              }
            />
            <Pager page={page} hasMore={has_more} onChange={setPage} />
          </>
        )}
      </Loaded>
    </Card>
  );
}
