import type { JSX } from "preact";
import type { Overview } from "../../../src/server/console/views/overview.ts";
import { Notifications } from "../status/notifications.tsx";

/** For those who are not the owner, and so have no Status view. */
export function Settings({ overview: { me } }: { overview: Overview }): JSX.Element {
  return (
    <>
      <header>
        <h1>Settings</h1>
      </header>
      <p>
        You are signed in as <strong>{me.name}</strong>, {me.role === "member" ? "a member" : "an approver"}.
      </p>
      <Notifications />
    </>
  );
}
