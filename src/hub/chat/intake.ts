import { randomUUID } from "node:crypto";
import type { Receipt } from "../../sources/source.ts";
import { parseSaid } from "../approvals/answers.ts";
import type { Speaker, Verdicts } from "../approvals/verdicts.ts";
import { parseChatId } from "../chat-id.ts";
import type { Core } from "../core.ts";
import type { Address } from "../delivery/address.ts";
import { addEvent, type NewEvent } from "../delivery/inbox.ts";
import { notify } from "../post.ts";
import type { Commands } from "./commands.ts";

/** A message from someone who has passed the gate. */
export interface Admitted {
  speaker: Speaker;
  chat: string;
  text: string;
}

type MessageDetails = Pick<NewEvent, "messageId" | "sentAt" | "keys" | "supersedes" | "meta"> &
  Pick<Address, "to" | "quoted">;

/** Sorts what admitted people say into verdicts, commands and events. */
export class Intake {
  constructor(
    private readonly core: Core,
    private readonly verdicts: Verdicts,
    private readonly commands: Commands,
  ) {}

  /** The hub's own answer if the message is a verdict or a command, which then never reaches Claude. */
  intercept({ speaker, chat, text }: Admitted): Promise<string> | undefined {
    const verdict = parseSaid(text);
    if (verdict && this.verdicts.knows(verdict)) return this.verdicts.give(speaker, verdict);
    const command = this.commands.parse(text);
    if (!command) return undefined;
    const role = (!speaker.forgeable && this.core.people.roleOf(speaker.source, speaker.id)) || "member";
    return this.core.db.write(() => command({ chat, role, who: `${speaker.source}:${speaker.id}` }));
  }

  /** Only inside a write. */
  store({ speaker, chat, text }: Admitted, details: MessageDetails): Receipt {
    const { messageId = randomUUID().slice(-12), sentAt, keys, supersedes, to, quoted } = details;
    const meta = Object.assign(
      { message_id: messageId, user: speaker.name ?? speaker.id, user_id: speaker.id },
      details.meta,
    );
    const address = { lane: "direct", chat, to, quoted } as const;
    const { source } = speaker;
    const receipt = addEvent(this.core, { source, text, messageId, sentAt, keys, supersedes, address, meta });
    const hint = receipt.duplicate ? undefined : this.verdicts.explainNearMiss(speaker, text);
    if (hint && parseChatId(chat).place.kind === "person") notify(this.core, chat, hint);
    return receipt;
  }
}
