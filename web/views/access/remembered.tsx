import type { JSX } from "preact";
import { call } from "../../data/hub.ts";
import { useAction, useLive } from "../../data/live.ts";
import { ErrorText, Section, Time } from "../../parts/basics.tsx";
import { ActionButton } from "../../parts/confirm.tsx";

/** The calls that someone allowed with Always. */
export function Remembered(): JSX.Element | null {
  const { data } = useLive("listApprovals", {});
  const action = useAction();
  if (!data?.remembered.length) return null;
  return (
    <Section title="Allowed without asking">
      <div class="list">
        {data.remembered.map(({ id, session, by, call: allowed, expiresAt }) => (
          <div key={id} class="item row">
            <div class="grow">
              <code>{allowed}</code>
              <p class="soft">
                In {session}, by {by}, until <Time at={expiresAt} />
              </p>
            </div>
            <ActionButton action={action} about={allowed} work={() => call("forgetApprovals", { id: `${id}` })}>
              Forget
            </ActionButton>
          </div>
        ))}
      </div>
      <ErrorText text={action.error} />
    </Section>
  );
}
