import { render } from "preact";
import { App } from "./app.tsx";
import { startSending } from "./data/pending.ts";
import { changes, startListening } from "./data/stream.ts";
import { keepFocus } from "./parts/focus.ts";

// A used link shows this page too, and the browser may well be signed in already.
changes.listen(() => location.pathname === "/console" || location.replace("/console"));
// The service worker passes on where a tapped notification leads.
navigator.serviceWorker?.addEventListener("message", ({ data }) => location.assign(data));

render(<App />, document.body);
startListening();
startSending();
keepFocus();
