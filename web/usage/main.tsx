import { render } from "preact";
import { Brand, Session, SignOut } from "../shared/session.tsx";
import "../shared/style.css";
import { Dashboard } from "./dashboard.tsx";

render(
  <Session
    page="usage"
    title="See your usage"
    label="API key"
    hint="The key that your programs use to call models."
    probe="/v1/usage"
  >
    <header class="top">
      <Brand page="usage" />
      <SignOut />
    </header>
    <main>
      <Dashboard />
    </main>
  </Session>,
  document.getElementById("app") ?? document.body,
);
