import { type ComponentChildren, createContext } from "preact";
import { useContext, useMemo, useState } from "preact/hooks";
import { Api } from "./api.ts";
import { Field, Form } from "./form.tsx";

const SessionContext = createContext({ api: new Api(""), signOut: () => {} });

export const useApi = () => useContext(SessionContext).api;

export function Brand({ page }: { page: string }) {
  return (
    <p class="brand">
      weir <span>{page}</span>
    </p>
  );
}

export function SignOut() {
  return (
    <button type="button" class="quiet" onClick={useContext(SessionContext).signOut}>
      Sign out
    </button>
  );
}

interface Props {
  page: string;
  title: string;
  label: string;
  hint: string;
  /** A route that only a suitable key may read. */
  probe: string;
  children: ComponentChildren;
}

/** Asks for a key, and keeps it until the tab is closed. */
export function Session({ page, title, label, hint, probe, children }: Props) {
  const slot = `weir ${page} key`;
  const [key, setKey] = useState(sessionStorage.getItem(slot));
  const [reason, setReason] = useState("");

  const session = useMemo(() => {
    const end = (why: string) => {
      sessionStorage.removeItem(slot);
      setReason(why);
      setKey(null);
    };
    return { api: new Api(key ?? "", end), signOut: () => end("") };
  }, [key, slot]);

  async function signIn({ key: typed }: Record<string, string>) {
    setReason("");
    if (/[^ -~]/.test(typed)) throw new Error("That has characters which no key has.");
    await new Api(typed).get(probe);
    sessionStorage.setItem(slot, typed);
    setKey(typed);
  }

  if (key) return <SessionContext.Provider value={session}>{children}</SessionContext.Provider>;
  return (
    <main class="sign-in">
      <Brand page={page} />
      <div class="card">
        <h1>{title}</h1>
        <Form action="Sign in" onSubmit={signIn} problem={reason && `Signed out. ${reason}`}>
          <Field
            label={label}
            hint={hint}
            name="key"
            type="password"
            placeholder="sk-…"
            required
            wide
          />
        </Form>
      </div>
      <p class="muted small">The key stays in this tab, and is sent only to this gateway.</p>
    </main>
  );
}
