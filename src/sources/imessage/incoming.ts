import type { EarlierMessage, IncomingMessage } from "../source.ts";
import { type ChatDb, DIRECT, type Row } from "./chat-db.ts";
import { bodyOf, contentOf, isMarked } from "./content.ts";

/** Every address of the owner's is this one person. */
export const OWNER = "me";

export interface People {
  /** The owner's handles. */
  own: string[];
  /** The one spelling of an address or a number. */
  handleOf(given: string): string | undefined;
  allowSms?: boolean;
}

/** Undefined for what was sent from this account, and for an SMS unless those are allowed. */
export function toIncoming(row: Row, db: ChatDb, people: People): IncomingMessage | undefined {
  const sender = senderOf(row, people);
  if (!sender || row.fromMe) return undefined;
  const { text, attachments, isNotice } = contentOf(row);
  // The self-chat holds blank rows beside what is sent to it. An answer to one could bring another.
  const isOwnBlank = sender.id === OWNER && bodyOf(row) === "" && !row.app && !row.editedAt && attachments.length === 0;
  return {
    id: row.guid,
    sender,
    group: row.style === DIRECT ? undefined : (row.chat ?? undefined),
    text,
    attachments,
    forgeable: isForgeable(row),
    sentAt: row.at ?? undefined,
    quote: row.quoted ? quoteOf(row.quoted, row.chat, db, people) : undefined,
    historyOnly: isNotice || isOwnBlank,
  };
}

/** Apple vouches for the sender of an iMessage. That of an SMS or RCS message can be forged. */
const isForgeable = ({ service }: Row): boolean => service !== "iMessage";

/** Undefined for an echo of our own too. */
function senderOf(row: Row, { own, handleOf, allowSms }: People): IncomingMessage["sender"] | undefined {
  if (row.fromMe) return isMarked(row) ? undefined : { id: OWNER };
  const handle = row.handle && handleOf(row.handle);
  if (!handle || (isForgeable(row) && !allowSms) || (own.includes(handle) && isMarked(row))) return undefined;
  return { id: own.includes(handle) && !isForgeable(row) ? OWNER : handle, name: handle };
}

function quoteOf(guid: string, chat: string | null, db: ChatDb, people: People): EarlierMessage {
  const row = db.withGuid(guid);
  const senderId = row?.chat === chat ? senderOf(row, people)?.id : undefined;
  if (!row || !senderId) return { id: guid };
  const { text, attachments } = contentOf(row);
  return { id: guid, senderId, text, attachments };
}
