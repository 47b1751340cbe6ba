import type { JSX } from "preact";
import type { Overview } from "../../../src/server/console/views/overview.ts";
import { call } from "../../data/hub.ts";
import { useAction } from "../../data/live.ts";
import { ErrorText, Section } from "../../parts/basics.tsx";
import { ActionButton } from "../../parts/confirm.tsx";

const ROLES = { member: "a member", approver: "an approver", owner: "the hub's owner" };

export function SignedInAs({ name, role }: Overview["me"]): JSX.Element {
  const action = useAction();
  return (
    <Section title="You">
      <div class="list">
        <div class="item row">
          <p class="grow">
            You are signed in as <bdi>{name}</bdi>, {ROLES[role]}.
          </p>
          <ActionButton
            action={action}
            work={() => call("signOut", {})}
            ask={{ title: "Sign out this browser?", detail: "To come back, you need a new link.", yes: "Sign me out" }}
          >
            Sign out
          </ActionButton>
        </div>
      </div>
      <ErrorText text={action.error} />
    </Section>
  );
}
