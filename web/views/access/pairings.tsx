import type { JSX } from "preact";
import { useRef } from "preact/hooks";
import type { Pairing } from "../../../src/hub/access/pairings.ts";
import { call } from "../../data/hub.ts";
import { useAction } from "../../data/live.ts";
import { Badge, ErrorText, Section } from "../../parts/basics.tsx";
import { ActionButton } from "../../parts/confirm.tsx";
import { useSteady } from "../../parts/steady.ts";
import { APPROVERS_MAY } from "./account.tsx";

export function Pairings({ pairings }: { pairings: Pairing[] }): JSX.Element {
  const list = useRef<HTMLDivElement>(null);
  const rows = useSteady(pairings.toReversed(), ({ code }) => code, list);
  return (
    <Section title="Waiting to be let in">
      {rows.length === 0 && <p class="soft">Nobody. Someone who writes to your bot gets a code, and appears here.</p>}
      <div ref={list} class="list">
        {rows.map(({ key, item, goneAt }) => (
          <Request key={key} pairing={item} isGone={goneAt !== undefined} />
        ))}
      </div>
    </Section>
  );
}

function Request({
  pairing: { code, source, person, name },
  isGone,
}: {
  pairing: Pairing;
  isGone: boolean;
}): JSX.Element {
  const action = useAction();
  const who = name ?? person;
  const shared = { action, about: who, disabled: isGone };
  return (
    <div class="item">
      <div class="row">
        <strong class="grow">
          <bdi>{who}</bdi>
        </strong>
        {isGone && <Badge tone="plain">no longer waiting</Badge>}
      </div>
      <p class="soft">
        {source} id {person}. Anyone can pick a name: check that they were given the code <code>{code}</code>.
      </p>
      <div class="actions">
        <ActionButton {...shared} work={() => call("pair", { code, role: "member" })}>
          Let them talk
        </ActionButton>
        <ActionButton
          {...shared}
          work={() => call("pair", { code, role: "approver" })}
          ask={{
            title: `Make ${who} an approver?`,
            detail: `This is ${source} id ${person}, with the code ${code}. ${APPROVERS_MAY}`,
            yes: "Make them an approver",
          }}
        >
          Let them talk and approve
        </ActionButton>
        <ActionButton {...shared} work={() => call("decline", { code })}>
          Decline
        </ActionButton>
      </div>
      <ErrorText text={action.error} />
    </div>
  );
}
