import { joinLines } from "../../base/index.ts";
import type { Attachment } from "../source.ts";
import { decodeAttributedBody } from "./attributed-body.ts";
import type { Row } from "./chat-db.ts";
import { toAttachment } from "./files.ts";

/** Turns each type of row into words and files. */

export interface Content {
  text: string;
  attachments: Attachment[];
  /** It records that something happened, such as a tapback, and asks for no answer. */
  isNotice?: boolean;
}

/** These stand in the text where a file, or an app's bubble, is shown. */
const FILE_MARK = "\ufffc";
const APP_MARK = "\ufffd";

const LINK_PREVIEW = "com.apple.messages.URLBalloonProvider";
const APPS: Record<string, string> = {
  [LINK_PREVIEW]: "a link",
  "com.apple.Handwriting.HandwritingProvider": "handwriting",
  "com.apple.DigitalTouchBalloonProvider": "a Digital Touch message",
  "com.apple.PassbookUIService.PeerPaymentMessagesExtension": "an Apple Cash message",
  "com.apple.ActivityMessagesApp.MessagesExtension": "a Fitness message",
  "com.apple.mobileslideshow.PhotosMessagesApp": "a shared set of photos",
  "com.apple.SafetyMonitorApp.SafetyMonitorMessages": "a Check In",
  "com.apple.findmy.FindMyMessagesApp": "a location from Find My",
  "com.apple.messages.Polls": "a poll",
};

/** By `item_type`. */
const NOTICES: Record<number, string> = {
  1: "changed who is in the group",
  2: "renamed the group",
  3: "left the group, or changed its picture",
  4: "started or stopped sharing their location",
  5: "kept an audio message",
  6: "started FaceTime or SharePlay",
};

/** From 2000 for adding one, and from 3000 for removing it. */
const TAPBACKS = ["❤️", "👍", "👎", "😂", "‼️", "❓", "an emoji", "a sticker"];
const STICKER = 1000;
const POLL_VOTE = 4000;

/** The text as it is stored. Undefined if it is there, but cannot be decoded. */
export function bodyOf({ text, blob }: Row): string | undefined {
  return text || (blob ? decodeAttributedBody(Buffer.from(blob, "hex")) : "");
}

/** Whether the row should have files, and Messages has not yet tied any to it. */
export function awaitsFiles(row: Row): boolean {
  if (row.files.length > 0 || row.app || noticeOf(row)) return false;
  return Boolean(row.hasFiles || bodyOf(row)?.includes(FILE_MARK));
}

export function contentOf(row: Row): Content {
  const notice = noticeOf(row);
  if (notice) return { text: `(${notice})`, attachments: [], isNotice: true };

  const files = awaitsFiles(row) ? [{ path: null, mime: null, name: null }] : row.files;
  const attachments = files.flatMap((file, index) => toAttachment(row.guid, index, file) ?? []);
  const body = bodyOf(row);
  const written = (row.app ? body?.replaceAll(APP_MARK, "") : body)?.replaceAll(FILE_MARK, "");
  const text = joinLines([row.subject, describeApp(row, written), written ?? "(text that Switchboard cannot read)"]);
  if (text.trim() || attachments.length > 0) return { text, attachments };
  return { text: row.editedAt ? "(the sender took this message back)" : "(an empty message)", attachments };
}

/** A tapback's own text is not used: it repeats the message that it is on, whose author may have no access. */
function noticeOf({ itemType, reaction }: Row): string | undefined {
  if (itemType) return NOTICES[itemType] ?? "a note from Messages";
  if (!reaction || reaction < STICKER) return undefined;
  if (reaction === POLL_VOTE) return "voted in a poll";
  const tapback = reaction === STICKER ? "a sticker" : (TAPBACKS[reaction % 1000] ?? "a tapback");
  return reaction >= 3000 && reaction < POLL_VOTE ? `took back ${tapback}` : `reacted with ${tapback}`;
}

function describeApp({ app }: Row, written: string | undefined): string | undefined {
  // An extension's id comes last, after those of its host and its maker.
  const id = app?.split(":").at(-1);
  if (!id || (id === LINK_PREVIEW && written)) return undefined;
  return `(${APPS[id] ?? `a message from the app ${id}`}, which Switchboard cannot read)`;
}

/**
 * In the self-chat, what we send comes back looking like the owner's. Everything sent there is marked, so an echo is
 * known by its content alone: after a crash too, and above all when it reads "yes abcde".
 */

const SIGNATURE = "Sent by Claude";
const MARKED_FILE = /^[0-9a-f]{24}-/;

export const markText = (text: string): string => `${text}\n\n${SIGNATURE}`;

/** `mark` is 24 hex digits. */
export const markFileName = (name: string, mark: string): string => `${mark}-${name}`;

export function isMarked(row: Row): boolean {
  // An echo that cannot be decoded must be known too, or Claude would answer its own replies for ever.
  const isSigned = bodyOf(row)?.trimEnd().endsWith(SIGNATURE) ?? Buffer.from(row.blob ?? "", "hex").includes(SIGNATURE);
  return isSigned || row.files.some(({ name }) => MARKED_FILE.test(name ?? ""));
}
