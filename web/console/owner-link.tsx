import type { Api } from "../shared/api.ts";
import { shortHash } from "../shared/format.ts";
import { useLoad } from "../shared/load.ts";
import { useApi } from "../shared/session.tsx";
import { linkTo } from "./place.ts";

const ALIAS_LIFE_MS = 30_000;
const aliases = new Map<string, Promise<string | null>>();

/** The ledger knows a key only by its hash. A deleted key has no alias. */
function aliasOf(api: Api, hash: string): Promise<string | null> {
  const known = aliases.get(hash);
  if (known) return known;
  const asked = api.get<{ info: { key_alias: string | null } }>("/key/info", { key: hash }).then(
    ({ info }) => info.key_alias,
    () => null,
  );
  aliases.set(hash, asked);
  setTimeout(() => aliases.delete(hash), ALIAS_LIFE_MS);
  return asked;
}

function KeyName({ hash }: { hash: string }) {
  const api = useApi();
  const { data, stale } = useLoad(hash, () => aliasOf(api, hash));
  return <>{(!stale && data) || shortHash(hash)}</>;
}

/** Leads to what an owner has used. */
export function OwnerLink({ kind, id, name }: { kind: string; id: string; name?: string }) {
  if (kind !== "key") {
    const filter = kind === "customer" ? "end_user" : `${kind}_id`;
    return <a href={linkTo("requests", { [filter]: id })}>{name ?? id}</a>;
  }
  if (id === "master_key") return <>Master key</>;
  return <a href={linkTo("keys", { hash: id })}>{name ?? <KeyName hash={id} />}</a>;
}
