import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { call } from "../../data/hub.ts";
import { useAction } from "../../data/live.ts";
import { ErrorText, Warning } from "../../parts/basics.tsx";
import { Code } from "../../parts/code.tsx";

const ONLY_HERE = "It opens only on the hub's machine. For other devices, add your proxy's name to `http.publicHosts`.";

/** Admits them as a member, if they are new. */
export async function newLink(origin: string, person: string): Promise<string> {
  return `${origin}/console/login?code=${await call("newSignInCode", { person })}`;
}

export function SignInLink({ person, link }: { person: string; link: string }): JSX.Element {
  return (
    <div class="stack" role="status">
      <p>
        This link signs one browser in as <bdi>{person}</bdi>, within 10 minutes. Give it to nobody else.
      </p>
      <Code label="Sign-in link" text={link} wraps />
      {/^(?:localhost|127\.[\d.]+|\[::1\])$/.test(new URL(link).hostname) && <Warning text={ONLY_HERE} />}
    </div>
  );
}

export function AddPerson({ origin, taken }: { origin: string; taken: string[] }): JSX.Element {
  const action = useAction();
  const [name, setName] = useState("");
  const [added, setAdded] = useState<{ person: string; link: string }>();
  const add = async (): Promise<void> => {
    const person = name.normalize("NFKC").trim().toLowerCase();
    setAdded(undefined);
    // The link would make a newcomer that person, with their role and conversations.
    if (taken.includes(person))
      throw new Error(`${person} already has access. Pick another name, or press New link on their row.`);
    setAdded({ person, link: await newLink(origin, person) });
    setName("");
  };
  const submit = (event: Event): void => {
    event.preventDefault();
    if (!action.isBusy) void action.run(add);
  };
  return (
    <form class="stack" onSubmit={submit}>
      <label class="field">
        Add a person to the console, as a member
        <input
          required
          placeholder="Name"
          autocapitalize="none"
          value={name}
          onInput={(event) => setName(event.currentTarget.value)}
        />
      </label>
      <div class="actions">
        <button type="submit">Add and make a link</button>
      </div>
      <ErrorText text={action.error} />
      {added && <SignInLink {...added} />}
    </form>
  );
}
