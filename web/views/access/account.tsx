import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { Person } from "../../../src/hub/access/people.ts";
import { call } from "../../data/hub.ts";
import { useAction } from "../../data/live.ts";
import { Badge, ErrorText } from "../../parts/basics.tsx";
import { ActionButton } from "../../parts/confirm.tsx";
import { newLink, SignInLink } from "./sign-in-link.tsx";

export const APPROVERS_MAY = "An approver can let Claude run any command on your machine.";
const LOCKS_YOU_OUT = "This is your own account: only `switchboard access allow` can undo this.";

interface Props {
  account: Person;
  isYou?: boolean;
  /** Its source is disabled. */
  isShutOut?: boolean;
  /** Where its sign-in links lead, if it is an account of the console. */
  linkOrigin?: string;
}

export function Account({ account, isYou, isShutOut, linkOrigin }: Props): JSX.Element {
  const { source, id, name, role, person, sessions } = account;
  const action = useAction();
  const [isEditing, setEditing] = useState(false);
  const [link, setLink] = useState<string>();
  const who = name ?? person ?? id;
  const which = `This is ${source} id ${id}.`;
  const shared = { action, about: who };
  return (
    <div class="item">
      <div class="row">
        <strong class="grow">
          <bdi>{who}</bdi>
          {isYou && " (you)"}
        </strong>
        {isShutOut && <Badge tone="bad">source disabled</Badge>}
        <Badge tone={role === "approver" ? "good" : "plain"}>{role}</Badge>
      </div>
      <p class="soft">
        {[`${source} id ${id}`, person && `person ${person}`, sessions && `only ${sessions.join(", ")}`]
          .filter(Boolean)
          .join(" · ")}
      </p>
      <div class="actions">
        {role === "member" ? (
          <ActionButton
            key="promote"
            {...shared}
            work={() => call("changeAccount", { source, id, role: "approver" })}
            ask={{
              title: `Make ${who} an approver?`,
              detail: `${which} ${APPROVERS_MAY}`,
              yes: "Make them an approver",
            }}
          >
            Promote
          </ActionButton>
        ) : (
          <ActionButton
            key="demote"
            {...shared}
            work={() => call("changeAccount", { source, id, role: "member" })}
            ask={isYou ? { title: "Stop being an approver?", detail: LOCKS_YOU_OUT, yes: "Demote me" } : undefined}
          >
            Demote
          </ActionButton>
        )}
        <ActionButton
          {...shared}
          work={() => call("remove", { source, id })}
          ask={{
            title: `Remove ${who}?`,
            detail: isYou
              ? "This is your own account. All your browsers are signed out."
              : `${which} Their messages that still wait are dropped.`,
            yes: "Remove them",
          }}
        >
          Remove
        </ActionButton>
        {linkOrigin && (
          <ActionButton {...shared} work={() => newLink(linkOrigin, id).then(setLink)}>
            New link
          </ActionButton>
        )}
        <button
          type="button"
          aria-expanded={isEditing}
          aria-label={`Edit: ${who}`}
          onClick={() => setEditing(!isEditing)}
        >
          Edit
        </button>
      </div>
      {link && <SignInLink person={id} link={link} />}
      {isEditing && <Limits account={account} isYou={isYou} done={() => setEditing(false)} />}
      <ErrorText text={action.error} />
    </div>
  );
}

interface Field {
  value: string;
  /** What was typed, if that is a change. */
  change?: string;
  onInput(event: { currentTarget: HTMLInputElement }): void;
}

/** A field follows what the hub has until it is changed here, so that saving never undoes a change made elsewhere. */
function useField(stored: string): Field {
  const [edit, setEdit] = useState<{ from: string; to: string }>();
  const from = edit?.from ?? stored;
  const change = edit && edit.to.trim() !== from ? edit.to.trim() : undefined;
  return {
    value: edit?.to ?? stored,
    change,
    onInput: ({ currentTarget: { value: to } }) => setEdit(to === from ? undefined : { from, to }),
  };
}

function Limits({ account, isYou, done }: Props & { done(): void }): JSX.Element {
  const { source, id, name, role } = account;
  const action = useAction();
  const person = useField(account.person ?? "");
  const sessions = useField(account.sessions?.join(", ") ?? "");
  const reach = sessions.change === "" ? "*" : sessions.change;
  const isForAll = reach === "*";
  const save = async (): Promise<void> => {
    if (person.change !== undefined || reach)
      await call("changeAccount", { source, id, person: person.change, sessions: reach ? [reach] : undefined });
    done();
  };
  return (
    <form class="stack" onSubmit={(event) => event.preventDefault()}>
      <label class="field">
        Person, so that a vote counts once for all their accounts
        <input value={person.value} onInput={person.onInput} />
      </label>
      <label class="field">
        Sessions that they may reach, with commas between
        <input value={sessions.value} placeholder="All" onInput={sessions.onInput} />
      </label>
      <div class="actions">
        <ActionButton
          action={action}
          work={save}
          submits
          ask={
            role === "approver" && reach && !(isForAll && !account.sessions)
              ? {
                  title: `Let ${name ?? id} approve for ${isForAll ? "every session" : reach}?`,
                  detail: isYou ? `You would lose Access, Audit and Events. ${LOCKS_YOU_OUT}` : APPROVERS_MAY,
                  yes: "Save it",
                }
              : undefined
          }
        >
          Save
        </ActionButton>
      </div>
      <ErrorText text={action.error} />
    </form>
  );
}
