import type { JSX } from "preact";
import { useAction, useLive } from "../../data/live.ts";
import { turnPushOff, turnPushOn, whyNoPush } from "../../data/push.ts";
import { ErrorText, Section } from "../../parts/basics.tsx";
import { ActionButton } from "../../parts/confirm.tsx";

export function Notifications(): JSX.Element {
  const { data, error } = useLive("showPush", {}, ["records"]);
  const action = useAction();
  const fault = whyNoPush();
  const isOn = data?.endpoint !== undefined;
  return (
    <Section title="Notifications">
      <div class="list">
        <div class="item row">
          <p class="grow">
            {fault ??
              (isOn
                ? "This browser is told of prompts and reports, even when the page is closed."
                : "Be told of prompts and reports in this browser, even when the page is closed.")}
          </p>
          {data && (isOn || !fault) && (
            <ActionButton key={isOn} action={action} work={isOn ? turnPushOff : () => turnPushOn(data.publicKey)}>
              {isOn ? "Turn off" : "Turn on"}
            </ActionButton>
          )}
        </div>
      </div>
      <ErrorText text={action.error ?? error ?? (data?.failure && `The latest notification failed. ${data.failure}`)} />
    </Section>
  );
}
