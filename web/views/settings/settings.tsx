import type { JSX } from "preact";
import type { Overview } from "../../../src/server/console/views/overview.ts";
import { SignedInAs } from "../access/signed-in-as.tsx";
import { Notifications } from "../status/notifications.tsx";

/** For those who are not the owner, and so have no Status view. */
export function Settings({ overview: { me } }: { overview: Overview }): JSX.Element {
  return (
    <>
      <header>
        <h1>Settings</h1>
      </header>
      <SignedInAs {...me} />
      <Notifications />
    </>
  );
}
