import { groupBy } from "../../base/collections.ts";
import { KIB } from "../../base/units.ts";
import { cutToBytes } from "../../protocol/event.ts";
import type { Tx } from "../db/transaction.ts";
import { unpackAddress } from "../events/address.ts";
import type { EventRow } from "../events/event.ts";
import type { WorkParts } from "../faults/layer.ts";
import { postReply, type ReplyPostingUses } from "../sessions/replies.ts";
import type { Session } from "../sessions/session.ts";
import type { Conversation } from "./conversations.ts";

const MAX_REPLY_BYTES = 190 * KIB;

export type FinalTextUses = ReplyPostingUses & Pick<WorkParts, "settings" | "ties" | "runs">;

/** Sends the chats of these events what Claude said at a turn's end. It answers them only if `isFinal`. */
export function answerChats(
  tx: Tx,
  uses: FinalTextUses,
  { session, conversation }: { session: Session; conversation: Conversation },
  events: readonly EventRow[],
  { text, isFinal }: { text: string; isFinal: boolean },
): void {
  for (const [chat, ofChat] of groupBy(events, (event) => event.chat)) {
    if (!chat) continue;
    const answers = isFinal ? ofChat.map(({ id }) => id) : [];
    if (text.trim()) postText(tx, uses, session, chat, text, answers);
    else if (isFinal) {
      const notice = ofChat.every(({ address }) => unpackAddress(address).own === "compaction")
        ? "The conversation is compacted."
        : `${session.name} finished, and had nothing more to say.`;
      uses.outbox.notify(tx, chat, notice, answers);
    }
    if (chat === conversation.chat) uses.ties.set(tx, chat, "last", session.ref);
  }
}

export function postText(
  tx: Tx,
  uses: FinalTextUses,
  session: Session,
  chat: string,
  text: string,
  answers: string[] = [],
): void {
  const markdown = uses.settings.maskOurs(cutToBytes(text, MAX_REPLY_BYTES));
  const isCut = Buffer.byteLength(text) > MAX_REPLY_BYTES;
  const passages = [
    { markdown },
    ...(isCut ? [{ text: "(The rest was too long to send. Ask for it as a file.)" }] : []),
    ...uses.runs.changeLineFor(session.id, chat),
  ];
  postReply(tx, uses, session, { chat, body: { passages }, answers });
}
