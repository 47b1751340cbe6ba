import { randomUUID } from "node:crypto";
import { conflict, forbidden, Refusal } from "../../base/index.ts";
import type { Receipt } from "../../sources/source.ts";
import { directChatId, mayReach } from "../access/index.ts";
import type { Speaker } from "../approvals/verdicts.ts";
import type { Tx } from "../db/index.ts";
import type { NewEvent } from "../events/accept.ts";
import type { Address } from "../events/index.ts";
import type { WorkParts } from "../faults/layer.ts";
import type { Answer, Asker, CommandReader, TypedCommand } from "./commands.ts";

/** A message from someone who has passed the gate. */
export interface Admitted {
  speaker: Speaker;
  chat: string;
  text: string;
  /** The session or project that it is addressed to. */
  to?: string;
  /** The kind of each file that it carries. */
  files?: string[];
  /** It is never a verdict or a command, as when someone else wrote it. */
  isOnlyForClaude?: boolean;
}

type MessageDetails = Pick<NewEvent, "messageId" | "sentAt" | "keys" | "supersedes" | "meta" | "code"> & {
  address?: Partial<Address>;
  /** It is an edit of a message whose leading command has already run. */
  hasCommandRun?: boolean;
  /** On Slack, every message in a thread quotes the one that it hangs from. Only the first means to. */
  isQuoteRepeated?: boolean;
};

interface Uses extends Pick<WorkParts, "db" | "access" | "acceptor" | "outbox" | "verdicts"> {
  readCommand: CommandReader;
  joins: {
    current(asker: Asker): Asker["joined"];
    follow(tx: Tx, address: Address, how: { isEdit: boolean; isQuoteRepeated?: boolean }): Address["quoted"];
  };
}

/** Sorts what admitted people say into verdicts, commands and events. */
export class Intake {
  constructor(private readonly uses: Uses) {}

  /** The hub's own answer if the message is a verdict or a command, which then never reaches Claude. */
  intercept(admitted: Admitted): Promise<Answer> | undefined {
    const { db, verdicts } = this.uses;
    const { speaker, text, files, isOnlyForClaude } = admitted;
    if (isOnlyForClaude || files?.length) return undefined;
    const answer = verdicts.intercept(speaker, text);
    const command = answer ? undefined : this.#commandIn(admitted);
    if (!command || !isAlone(command)) return answer;
    return db
      .write((tx) => command.run(tx, this.#askerOf(admitted)))
      .then((answer) => (typeof answer === "string" ? answer : answer()))
      .catch((error: unknown) => {
        if (isDeclined(error)) return error.message;
        throw error;
      });
  }

  /** Whether it starts with a command, such as /new, that passes the rest on to Claude. */
  hasLeadingCommand(admitted: Admitted): boolean {
    return this.#commandIn(admitted)?.takes === "message";
  }

  store(tx: Tx, admitted: Admitted, details: MessageDetails): Receipt {
    const { access, acceptor, outbox, verdicts } = this.uses;
    const { speaker, chat, to, files = [] } = admitted;
    const { source } = speaker;
    const { messageId = randomUUID().slice(-12), sentAt, keys, supersedes, code, isQuoteRepeated } = details;
    const only = access.find(source, speaker.id)?.sessions ?? undefined;
    if (to && !mayReach(only, to))
      throw forbidden(`You may talk only to: ${only?.join(", ")}. The owner of this hub can change that.`);
    const command = this.#commandIn(admitted);
    const leading = command?.takes === "message" ? command : undefined;
    const isRepeat = acceptor.findDuplicate(source, keys ?? []);
    if (leading && !details.hasCommandRun && !isRepeat) this.#runLeading(tx, admitted, leading);
    const words = leading?.words ?? admitted.text;
    const text = words.trim() ? words : `(${files.join(", ")})`;
    const sender = { message_id: messageId, user: speaker.name ?? speaker.id, user_id: speaker.id };
    const meta = Object.assign(sender, details.meta);
    const address: Address = Object.assign({ lane: "direct", chat, only, to } as const, details.address);
    // A quote would lead back to the conversation that has just been left.
    if (leading && !details.hasCommandRun) address.quoted = undefined;
    if (!isRepeat)
      address.quoted = this.uses.joins.follow(tx, address, { isEdit: Boolean(details.meta?.edited), isQuoteRepeated });
    const receipt = acceptor.accept(tx, { source, text, messageId, sentAt, keys, supersedes, address, meta, code });
    if (receipt.duplicate) return receipt;
    if (command && !leading)
      outbox.notify(tx, chat, `That went to Claude as a message. To run /${command.name}, send it by itself.`);
    const hint = verdicts.explainNearMiss(speaker, text);
    if (hint) outbox.notify(tx, speaker.isInGroup ? directChatId(source, speaker.id) : chat, hint);
    return receipt;
  }

  #runLeading(tx: Tx, admitted: Admitted, command: TypedCommand): void {
    try {
      command.run(tx, this.#askerOf(admitted));
    } catch (error) {
      if (!isDeclined(error)) throw error;
      throw conflict(`${error.message}\nThe rest of your message did not go to Claude. Send it again.`);
    }
  }

  #commandIn({ text, isOnlyForClaude }: Admitted): TypedCommand | undefined {
    return isOnlyForClaude ? undefined : this.uses.readCommand(text);
  }

  #askerOf({ speaker: { source, id, forgeable }, chat, to }: Admitted): Asker {
    const account = this.uses.access.find(source, id);
    const role = (!forgeable && account?.role) || "member";
    const asker: Asker = { chat, to, role, who: { kind: "account", source, id }, only: account?.sessions ?? undefined };
    return { ...asker, joined: this.uses.joins.current(asker) };
  }
}

/** Whether no message comes with it. More than one short line after a command is a message. */
function isAlone({ takes, words }: TypedCommand): boolean {
  return takes === "message" ? !words : /^[^\r\n]{0,100}$/.test(words);
}

const isDeclined = (error: unknown): error is Refusal => error instanceof Refusal && error.kind === "conflict";
