import type { JSX } from "preact";
import { useLive } from "../../data/live.ts";
import { ErrorText, Section } from "../../parts/basics.tsx";
import { Account } from "./account.tsx";
import { Browser } from "./browser.tsx";
import { Pairings } from "./pairings.tsx";
import { Remembered } from "./remembered.tsx";
import { Group, SourcePolicy } from "./rules.tsx";
import { AddPerson } from "./sign-in-link.tsx";

export function Access(): JSX.Element {
  const { data, error } = useLive("listAccess", {});
  const heading = (
    <header>
      <h1>Access</h1>
    </header>
  );
  if (!data)
    return (
      <>
        {heading}
        <ErrorText text={error} />
      </>
    );

  const { pairings, people, senders, groups, policies, browsers, owner, allowsAnonymous } = data;
  const origin = data.publicOrigin ?? location.origin;
  const isDisabled = (name: string): boolean =>
    policies.some(({ source, policy }) => source === name && policy === "disabled");
  return (
    <>
      {heading}
      <Pairings pairings={pairings} />
      <Section title="People">
        <div class="list">
          {people.map((account) => (
            <Account
              key={`${account.source} ${account.id}`}
              account={account}
              isYou={account.source === owner.source && account.id === owner.id}
              isShutOut={isDisabled(account.source)}
              linkOrigin={account.source === owner.source ? origin : undefined}
            />
          ))}
        </div>
        <AddPerson origin={origin} taken={people.flatMap(({ source, id }) => (source === owner.source ? id : []))} />
      </Section>
      <Section title="HTTP senders">
        {allowsAnonymous && <p class="warning">Any program on the hub's machine may send without a token.</p>}
        <div class="list">
          {senders.map((account) => (
            <Account key={account.id} account={account} />
          ))}
        </div>
        <p class="soft">
          Make a token with <code>switchboard sender add NAME</code>.
        </p>
      </Section>
      {groups.length > 0 && (
        <Section title="Groups">
          <div class="list">
            {groups.map((group) => (
              <Group key={`${group.source} ${group.id}`} group={group} />
            ))}
          </div>
        </Section>
      )}
      {policies.some(({ source }) => source !== owner.source) && (
        <Section title="Policies">
          <div class="list">
            {policies.map((each) => each.source !== owner.source && <SourcePolicy key={each.source} {...each} />)}
          </div>
        </Section>
      )}
      <Remembered />
      <Section title="Signed-in browsers">
        <div class="list">
          {browsers.map((browser) => (
            <Browser key={browser.id} {...browser} />
          ))}
        </div>
      </Section>
    </>
  );
}
