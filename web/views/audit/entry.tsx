import type { JSX } from "preact";
import type { AuditEntry } from "../../../src/hub/access/audit.ts";
import { Badge, Sentence, Time } from "../../parts/basics.tsx";

const OWNER = new Map([
  ["console", "owner, in the console"],
  ["cli", "owner, at the command line"],
]);

export function Entry({ at, kind, who, detail }: AuditEntry): JSX.Element {
  // A session may have any name.
  const isSession = kind === "prompt" || kind === "closed";
  return (
    <div class="item">
      <div class="row">
        <Badge tone={kind === "refusal" ? "bad" : "plain"}>{kind}</Badge>
        <strong class="grow">{isSession ? `session ${who}` : (OWNER.get(who) ?? who)}</strong>
        <span class="soft">
          <Time at={at} />
        </span>
      </div>
      {/* Backticks in a tool's input are part of it. */}
      <p class="lines">{kind === "refusal" ? <Sentence text={detail} /> : detail}</p>
    </div>
  );
}
