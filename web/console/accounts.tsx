import { useState } from "preact/hooks";
import { ActionButton, Dialog, FormButton, type Values } from "../shared/form.tsx";
import { dollars, sentence, shortHash } from "../shared/format.ts";
import { useLoad, useSettled } from "../shared/load.ts";
import { Badge, Empty, Loaded, Page } from "../shared/parts.tsx";
import { useApi } from "../shared/session.tsx";
import { type Column, Pager, Table } from "../shared/table.tsx";
import { Dashboard } from "../usage/dashboard.tsx";
import { type Account, AccountFields, changesFrom, type Kind } from "./account-form.tsx";
import { LimitList } from "./limits-editor.tsx";
import { OwnerLink } from "./owner-link.tsx";
import { linkTo, type Place } from "./place.ts";

export interface Matches {
  data: Account[];
  next: number | null;
}

const ABOUT = {
  key: {
    note: "What callers present. Only a hash of each is stored.",
    search: "Alias, user, team, hash or the key itself",
    idField: "key",
    create: "/key/generate",
  },
  user: {
    note: "A user's limits bind all of its keys together.",
    search: "ID, name or email",
    idField: "user_id",
    create: "/user/new",
  },
  team: {
    note: "A team's limits bind all of its keys together.",
    search: "ID or name",
    idField: "team_id",
    create: "/team/new",
  },
};

const idOf = (kind: Kind, row: Account) => `${kind === "key" ? row.token : row[`${kind}_id`]}`;
const nameOf = (kind: Kind, row: Account) =>
  `${row[`${kind}_alias`] ?? shortHash(idOf(kind, row))}`;

function Status({ blocked, expires }: Account) {
  if (blocked) return <Badge tone="bad">Blocked</Badge>;
  if (expires && Date.parse(expires) < Date.now()) return <Badge tone="warn">Expired</Badge>;
  return <Badge tone="good">Active</Badge>;
}

function RowActions({ kind, row, onChange }: { kind: Kind; row: Account; onChange: () => void }) {
  const api = useApi();
  const update = (changes: object) =>
    api
      .post(`/${kind}/update`, { [ABOUT[kind].idField]: idOf(kind, row), ...changes })
      .then(onChange);
  const verb = row.blocked ? "Unblock" : "Block";
  const calls = kind === "key" ? "Its calls" : "The calls of all its keys";
  return (
    <>
      <FormButton
        label="Edit"
        look="quiet"
        title={`Edit ${nameOf(kind, row)}`}
        action="Save"
        onSubmit={(values) => update(changesFrom(values, row))}
      >
        <AccountFields kind={kind} account={row} />
      </FormButton>
      <FormButton
        label={verb}
        look="quiet"
        title={`${verb} ${nameOf(kind, row)}?`}
        action={verb}
        danger={!row.blocked}
        onSubmit={() => update({ blocked: !row.blocked })}
      >
        <p>
          {calls} will be {row.blocked ? "served again" : "refused"} at once. Its use and limits
          stay as they are.
        </p>
      </FormButton>
    </>
  );
}

function columnsFor(kind: Kind, onChange: () => void): Column<Account>[] {
  const details = (row: Account) =>
    kind === "key"
      ? [row.key_name, row.user_id, row.team_id]
      : [row[`${kind}_alias`] && idOf(kind, row), row.user_email];
  const name = (row: Account) => (
    <>
      <OwnerLink kind={kind} id={idOf(kind, row)} name={nameOf(kind, row)} />
      <small>{details(row).filter(Boolean).join(" · ")}</small>
    </>
  );
  return [
    { name: sentence(kind), cell: name },
    { name: "Plan", look: "minor", cell: (row) => row.effective_plan },
    {
      name: "Limits",
      look: "minor",
      cell: (row) => <LimitList limits={row.effective_limits} most={2} />,
    },
    { name: "Spend", look: "number minor", cell: (row) => dollars(row.spend) },
    { name: "Status", cell: (row) => <Status {...row} /> },
    {
      name: "Actions",
      look: "unnamed",
      cell: (row) => <RowActions key={idOf(kind, row)} {...{ kind, row, onChange }} />,
    },
  ];
}

function Secret({ secret, onClose }: { secret: string; onClose: () => void }) {
  const [copied, setCopied] = useState(false);
  const copy = () => navigator.clipboard.writeText(secret).then(() => setCopied(true));
  return (
    <Dialog title="Copy the new key" onClose={onClose}>
      <p>It is shown only this once. Its holder can watch their usage at /usage.</p>
      <code class="secret">{secret}</code>
      <div class="actions">
        {/* A page that came over plain HTTP has no clipboard. */}
        {isSecureContext && <ActionButton label={copied ? "Copied" : "Copy"} job={copy} />}
        <button type="button" class="primary" onClick={onClose}>
          Done
        </button>
      </div>
    </Dialog>
  );
}

function Accounts({ kind }: { kind: Kind }) {
  const api = useApi();
  const [typed, setTyped] = useState("");
  const text = useSettled(typed.trim(), 150);
  // Where each page after the first begins.
  const [paging, setPaging] = useState({ text, cursors: [] as number[] });
  const cursors = paging.text === text ? paging.cursors : [];
  const search = { kind, text, before: cursors.at(-1) };
  const matches = useLoad(JSON.stringify(search), () =>
    api.post<Matches>("/accounts/search", search),
  );
  const [secret, setSecret] = useState<string>();

  async function create(values: Values) {
    const fields = { ...changesFrom(values), ...(kind === "user" && { auto_create_key: false }) };
    const made = await api.post<{ key?: string }>(ABOUT[kind].create, fields);
    setSecret(made.key);
    setTyped("");
    setPaging({ text, cursors: [] });
    matches.reload();
  }

  const empty = text ? (
    <Empty title={`No ${kind} matches`}>Try a part of its name.</Empty>
  ) : (
    <Empty title={`No ${kind}s yet`}>Make the first with “New {kind}”.</Empty>
  );
  return (
    <Page
      title={`${sentence(kind)}s`}
      note={ABOUT[kind].note}
      tools={
        <FormButton
          label={`New ${kind}`}
          look="primary"
          title={`New ${kind}`}
          action="Create"
          onSubmit={create}
        >
          <AccountFields kind={kind} />
        </FormButton>
      }
    >
      <div class="card">
        <input
          type="search"
          aria-label={`Search ${kind}s`}
          placeholder={ABOUT[kind].search}
          maxLength={200}
          value={typed}
          onInput={(event) => setTyped(event.currentTarget.value)}
        />
        <Loaded from={matches}>
          {({ data, next }) => (
            <>
              <Table
                label={`${kind}s`}
                columns={columnsFor(kind, matches.reload)}
                rows={data}
                empty={empty}
              />
              <Pager
                page={cursors.length + 1}
                hasMore={next !== null}
                onChange={(page) =>
                  setPaging({
                    text,
                    cursors: [...new Set([...cursors, next ?? 0])].slice(0, page - 1),
                  })
                }
              />
            </>
          )}
        </Loaded>
      </div>
      {secret && <Secret secret={secret} onClose={() => setSecret(undefined)} />}
    </Page>
  );
}

export function Keys({ query: { hash } }: Place) {
  if (!hash) return <Accounts kind="key" />;
  const log = <a href={linkTo("requests", { api_key: hash })}>All its requests</a>;
  return <Dashboard viewed={hash} tools={log} />;
}

export const Users = () => <Accounts kind="user" />;
export const Teams = () => <Accounts kind="team" />;
