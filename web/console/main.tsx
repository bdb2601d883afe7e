import { type ComponentType, render } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { Empty } from "../shared/parts.tsx";
import { Brand, Session, SignOut } from "../shared/session.tsx";
import "../shared/style.css";
import { Keys, Teams, Users } from "./accounts.tsx";
import { Alerts } from "./alerts.tsx";
import { Incidents } from "./incidents.tsx";
import { Overview } from "./overview.tsx";
import { linkTo, type Place, usePlace } from "./place.ts";
import { Plans } from "./plans.tsx";
import { Reconciliation } from "./reconciliation.tsx";
import { Requests } from "./requests.tsx";
import { Spenders } from "./spenders.tsx";
import "./console.css";

const VIEWS = new Map<string, [title: string, View: ComponentType<Place>]>([
  ["overview", ["Overview", Overview]],
  ["keys", ["Keys", Keys]],
  ["users", ["Users", Users]],
  ["teams", ["Teams", Teams]],
  ["plans", ["Plans", Plans]],
  ["spenders", ["Top spenders", Spenders]],
  ["requests", ["Requests", Requests]],
  ["alerts", ["Alerts", Alerts]],
  ["reconciliation", ["Reconciliation", Reconciliation]],
  ["incidents", ["Incidents", Incidents]],
]);

const Missing = () => <Empty title="There is no such view">Choose one from the menu.</Empty>;

function Console() {
  const place = usePlace();
  const [title, View] = VIEWS.get(place.view) ?? ["Console", Missing];
  const main = useRef<HTMLElement>(null);
  const focusView = () => main.current?.focus({ preventScroll: true });
  useEffect(() => {
    document.title = `${title} · weir`;
    document.querySelector("[aria-current=page]")?.scrollIntoView({ inline: "center" });
    scrollTo(0, 0);
    if (place.visit > 0) main.current?.focus({ preventScroll: true });
  }, [title, place]);
  return (
    <div class="console">
      <header>
        <button type="button" class="skip" onClick={focusView}>
          Skip to the content
        </button>
        <Brand page="console" />
        <nav aria-label="Views">
          {[...VIEWS].map(([view, [name]]) => (
            <a
              key={view}
              href={linkTo(view)}
              aria-current={view === place.view ? "page" : undefined}
            >
              {name}
            </a>
          ))}
        </nav>
        <SignOut />
      </header>
      <main ref={main} tabIndex={-1}>
        <View key={place.visit} {...place} />
      </main>
    </div>
  );
}

render(
  <Session
    page="console"
    title="Operator console"
    label="Operator key"
    hint="The master key, or a key whose role is admin or read_only."
    probe="/load"
  >
    <Console />
  </Session>,
  document.getElementById("app") ?? document.body,
);
