import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { Empty, ErrorText } from "../../parts/basics.tsx";

/** An installed page has no address bar, so the link can be pasted here. */
export function SignedOut(): JSX.Element {
  const [link, setLink] = useState("");
  const [failure, setFailure] = useState("");
  const signIn = (event: Event): void => {
    event.preventDefault();
    const code = /[?&]code=([\w-]+)/.exec(link)?.[1];
    if (code) location.assign(`/console/login?code=${code}`);
    else setFailure("That is not a sign-in link. Paste the whole line that `switchboard console` prints.");
  };
  return (
    <main class="page stack">
      <h1>Switchboard</h1>
      <Empty
        title={location.pathname === "/console" ? "You are signed out" : "This link has been used, or has expired"}
      >
        Ask the hub's owner for a new link, or run <code>switchboard console</code>. Open it, or paste it here.
      </Empty>
      <form class="row" onSubmit={signIn}>
        <input
          class="grow"
          aria-label="Sign-in link"
          placeholder="Sign-in link"
          value={link}
          onInput={(event) => setLink(event.currentTarget.value)}
        />
        <button type="submit" class="primary">
          Sign in
        </button>
      </form>
      <ErrorText text={failure} />
    </main>
  );
}
