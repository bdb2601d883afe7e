-- Keys, users, teams, customers, budgets, plans and grants. A row is marked deleted and never
-- erased, so that its id is never reused and the ledger can always name it.
CREATE TABLE accounts (
  id INTEGER PRIMARY KEY,
  kind INTEGER NOT NULL,
  name TEXT NOT NULL,    -- for a key, its SHA-256 in hex
  home BIGINT NOT NULL,  -- whose customer or grant it is; else 0
  user_id BIGINT, team_id BIGINT, budget_id BIGINT,
  expires_at BIGINT, blocked INTEGER, deleted INTEGER,
  settings TEXT,         -- JSON: what is enforced
  subscription TEXT,     -- JSON, or empty
  details TEXT,          -- JSON: what is only shown
  alias TEXT,            -- a key's alias or a user's email
  implicit INTEGER,      -- made because something named it
  created_at BIGINT, created_by TEXT, updated_at BIGINT, updated_by TEXT,
  revision BIGINT,       -- one more than any before, at each change; other nodes follow it
  UNIQUE (kind, name, home)
);
CREATE INDEX accounts_by_revision ON accounts (revision);
CREATE INDEX accounts_by_kind ON accounts (kind, deleted, id);
CREATE INDEX accounts_by_user ON accounts (user_id, kind, deleted, id) WHERE user_id IS NOT NULL;
CREATE INDEX accounts_by_team ON accounts (team_id, kind, deleted, id) WHERE team_id IS NOT NULL;
CREATE INDEX accounts_by_home ON accounts (home, kind, deleted, id) WHERE home > 0;
CREATE INDEX accounts_by_alias ON accounts (alias, kind, deleted, id) WHERE alias IS NOT NULL;

-- The plans and budgets that each account named when it was last written.
CREATE TABLE account_needs (
  kind INTEGER, name TEXT, account_id BIGINT,
  PRIMARY KEY (kind, name, account_id)
) WITHOUT ROWID;

-- The earlier hashes of regenerated keys.
CREATE TABLE retired_keys (hash TEXT PRIMARY KEY, key_id BIGINT, works_until BIGINT) WITHOUT ROWID;
CREATE INDEX retired_keys_by_key ON retired_keys (key_id);

CREATE TABLE team_members (
  team_id BIGINT, user_id BIGINT, role TEXT,
  PRIMARY KEY (team_id, user_id)
) WITHOUT ROWID;
CREATE INDEX team_members_by_user ON team_members (user_id);

-- Every renewal and change of plan, so that a repeat of one does nothing.
CREATE TABLE subscription_changes (id TEXT PRIMARY KEY, account_id BIGINT, request TEXT);

CREATE TABLE audit (
  id INTEGER PRIMARY KEY,
  changed_at BIGINT, changed_by TEXT, changed_by_key TEXT, action TEXT, account_id BIGINT,
  old_values TEXT, new_values TEXT  -- JSON
);
CREATE INDEX audit_by_account ON audit (account_id, id);
