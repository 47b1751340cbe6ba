import type { JSX } from "preact";
import type { Group as GroupRules } from "../../../src/hub/access/groups.ts";
import type { Policy } from "../../../src/hub/access/pairings.ts";
import { call } from "../../data/hub.ts";
import { useAction } from "../../data/live.ts";
import { Badge, ErrorText } from "../../parts/basics.tsx";
import { ActionButton } from "../../parts/confirm.tsx";

const POLICIES: Record<Policy, { meaning: string; button: string }> = {
  pairing: { meaning: "A stranger gets a code, and waits to be let in.", button: "Give codes" },
  allowlist: { meaning: "A stranger gets no answer.", button: "Ignore strangers" },
  disabled: { meaning: "Nobody gets in, not even the people who have access.", button: "Disable" },
};

export function SourcePolicy({ source, policy }: { source: string; policy: Policy }): JSX.Element {
  const action = useAction();
  return (
    <div class="item">
      <div class="row">
        <strong class="grow">{source}</strong>
        <Badge tone={policy === "disabled" ? "bad" : "plain"}>{policy}</Badge>
      </div>
      <p class="soft">{POLICIES[policy].meaning}</p>
      <div class="actions">
        {(Object.keys(POLICIES) as Policy[])
          .filter((next) => next !== policy)
          .map((next) => (
            <ActionButton
              key={next}
              action={action}
              about={source}
              work={() => call("setPolicy", { source, policy: next })}
              ask={{ title: `Set ${source} to ${next}?`, detail: POLICIES[next].meaning, yes: "Set it" }}
            >
              {POLICIES[next].button}
            </ActionButton>
          ))}
      </div>
      <ErrorText text={action.error} />
    </div>
  );
}

export function Group({ group: { source, id, allow, requireMention } }: { group: GroupRules }): JSX.Element {
  const action = useAction();
  return (
    <div class="item">
      <div class="row">
        <div class="grow">
          <strong>
            {source} group {id}
          </strong>
          <p class="soft">
            Open to {allow.join(", ") || "nobody"}
            {requireMention && ", who must mention the bot"}.
          </p>
        </div>
        <ActionButton
          action={action}
          about={id}
          work={() => call("removeGroup", { source, id })}
          ask={{
            title: `Close the ${source} group ${id}?`,
            detail: "Nobody there will reach Claude.",
            yes: "Close it",
          }}
        >
          Close
        </ActionButton>
      </div>
      <ErrorText text={action.error} />
    </div>
  );
}
