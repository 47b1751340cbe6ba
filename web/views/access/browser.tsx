import type { JSX } from "preact";
import { call, type Result } from "../../data/hub.ts";
import { useAction } from "../../data/live.ts";
import { ErrorText, Time } from "../../parts/basics.tsx";
import { ActionButton } from "../../parts/confirm.tsx";

export function Browser({
  id,
  account,
  browser,
  at,
  isThis,
  getsPushes,
}: Result<"listAccess">["browsers"][number]): JSX.Element {
  const action = useAction();
  const name = isThis ? "this browser" : `the browser of ${account}, ${browser}`;
  return (
    <div class="item">
      <div class="row">
        <div class="grow">
          <strong>
            <bdi>{account}</bdi> · {browser}
            {isThis && " (this one)"}
          </strong>
          <p class="soft">
            Signed in <Time at={at} />
            {getsPushes && " · gets notifications"} · sign-in {id}
          </p>
        </div>
        <ActionButton
          action={action}
          about={name}
          work={() => call("revokeSignIn", { id })}
          ask={{
            title: `Sign out ${name}?`,
            detail: "Its notifications end, and it needs a new link.",
            yes: "Sign it out",
          }}
        >
          Sign out
        </ActionButton>
      </div>
      <ErrorText text={action.error} />
    </div>
  );
}
