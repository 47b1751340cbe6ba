import { realpath } from "node:fs/promises";
import { dirname, extname } from "node:path";
import { count, forbidden, invalid, joinLines, notFound, SECOND, tooLarge } from "../../base/index.ts";
import type { Source } from "../../sources/source.ts";
import { sourceOfChat } from "../access/index.ts";
import { type EventRow, type Events, firstLine } from "../events/index.ts";
import { keepCopy, type StoredFile } from "../home/file-folder.ts";
import type { Outbox, OutboxRow } from "../outbox/outbox.ts";
import { checkSendable } from "../outbox/send-guard.ts";
import { postReply } from "../sessions/replies.ts";
import type { Session } from "../sessions/session.ts";
import { checkChat, mayOpen, mayTouch, type ToolHandler, type ToolUses } from "./tool.ts";

const MAX_LISTED = 25;
/** Already dozens of messages on any platform. */
const MAX_CHAT_TEXT = 200_000;

export function replyTool(uses: ToolUses): ToolHandler<"reply"> {
  const { db, settings, access, sources, lifecycle, outbox, history, mailboxes, ties, held, runs } = uses;
  const { events } = lifecycle;
  const heldForChat = (session: Session, chat: string): EventRow[] =>
    events.heldBy(session.id).filter((event) => event.chat === chat);

  return async ({ chat_id: chat, text, reply_to, files = [], event_ids }, { session, key }) => {
    checkChat(access, session, chat, true);
    const platform = sources.get(sourceOfChat(chat));
    await platform?.loaded;
    const limits = platform?.source && (platform.source.limits ?? {});
    if (limits && text.length > MAX_CHAT_TEXT)
      throw tooLarge(`That is over ${MAX_CHAT_TEXT} characters. Send it as a file.`);
    if (limits && files.length > 0 && !limits.fileBytes)
      throw invalid(`${platform.name} takes no files. Nothing was sent.`);
    if (!text.trim() && files.length === 0) throw invalid("Give text or files. To settle an event silently, use ack.");
    const copies = await copyFiles(uses, session, files, limits);
    const isProgressNote = event_ids?.length === 0;
    if (!isProgressNote) await session.driver?.recordEdits?.();
    const isQuoteUnknown = reply_to !== undefined && platform !== undefined && !history.find(chat, reply_to);
    // Asked before the write, whose commit ends a `?wait` request.
    const waitMs = platform ? 10 * SECOND : mailboxes.hasReader(chat) ? SECOND : 0;

    const answered = await db.write((tx) => {
      const earlier = outbox.find(key);
      if (earlier) return events.findAll(outbox.eventsAnsweredBy(earlier.id));
      const covered = event_ids
        ? eventsOfChat(events, session, event_ids, chat)
        : heldForChat(session, chat).filter(({ state }) => state === "seen" || !session.driver?.reportsReading);
      if (uses.formerHolders.sentAll(covered.length > 0 ? covered : events.lastReadBy(session.id, chat)))
        throw forbidden(
          `Whoever wrote to you from ${chat} was removed, and that chat is now someone else's. Nothing was sent. Write there only to answer a new message.`,
        );
      const passages = [
        ...(text.trim() ? [{ markdown: settings.maskOurs(text) }] : []),
        ...(isProgressNote ? [] : runs.changeLineFor(session.id, chat)),
      ];
      const body = { passages, files: copies, replyTo: isQuoteUnknown ? undefined : reply_to };
      postReply(tx, uses, session, { key, chat, body, answers: covered.map(({ id }) => id) });
      runs.conclude(tx, session, held.settle(tx, session, covered), "done", text);
      // A passing `claude -p` must not draw the conversation to itself.
      if (session.listening) ties.set(tx, chat, "last", session.ref);
      return covered;
    });

    const row = await awaitSending(outbox, chat, key, waitMs);
    const lines = answered.slice(0, MAX_LISTED).map((event) => `- ${event.id}: ${firstLine(events, event)}`);
    if (answered.length > MAX_LISTED) lines.push(`- and ${answered.length - MAX_LISTED} more`);
    const unread = event_ids ? [] : heldForChat(session, chat).slice(0, MAX_LISTED);
    const failed = row?.state === "failed";
    const notes = [
      describe(row, !platform),
      isQuoteUnknown && `This chat has no message ${reply_to}, so it quotes nothing. reply_to takes a message_id.`,
      lines.length > 0 &&
        `${failed ? "These events are parked, and stay open:" : "Settled these events. Reply again if you have not dealt with one:"}\n${lines.join("\n")}`,
      unread.length > 0 &&
        `Still open in this chat: ${unread.map(({ id }) => id).join(", ")}. If your reply covered any, ack them.`,
    ];
    return { text: joinLines(notes), failed, settled: answered.map(({ id }) => id) };
  };
}

function eventsOfChat(events: Events, session: Session, ids: string[], chat: string): EventRow[] {
  const found = events.findAll(ids).filter((event) => mayTouch(events, session, event));
  const unknown = ids.find((id) => !found.some((event) => event.id === id));
  if (unknown !== undefined)
    throw notFound(`There is no event ${unknown}. Nothing was sent. Check the id, or leave out event_ids.`);
  const stray = found.find((event) => event.chat && event.chat !== chat);
  if (stray) throw invalid(`Event ${stray.id} came from chat ${stray.chat}, not ${chat}. Nothing was sent.`);
  return found;
}

async function copyFiles(
  { home, history, settings: { config } }: ToolUses,
  session: Session,
  files: string[],
  { fileBytes = config.limits.uploadBytes, fileBytesByType }: Source["limits"] = {},
): Promise<StoredFile[]> {
  const scope = { home, project: session.workFolder ?? session.project, roots: config.files.roots };
  const limitOf = (file: string): number => fileBytesByType?.[extname(file).toLowerCase()] ?? fileBytes;
  const paths = await Promise.all(files.map((file) => checkSendable(file, { ...scope, maxBytes: limitOf(file) })));
  const attachments = paths.length > 0 && (await realpath(home.files));
  const foreign = paths.find((path) => dirname(path) === attachments && !mayOpen(history, session, path));
  if (foreign) throw forbidden(`${foreign} is no recent attachment of this conversation. Nothing was sent.`);
  return Promise.all(paths.map((path) => keepCopy(home, path)));
}

/** The row once it has been sent or has met a fault, or as it stands after `waitMs`. */
async function awaitSending(outbox: Outbox, chat: string, key: string, waitMs: number): Promise<OutboxRow | undefined> {
  const waiting = new AbortController();
  // After the event loop was blocked, timers run before the commit that is due, which may be the one that records the send.
  const timer = setTimeout(() => setImmediate(() => waiting.abort()), waitMs);
  await outbox.changes.until(chat, waiting.signal, () => {
    const row = outbox.find(key);
    return row?.state !== "pending" || row.error;
  });
  clearTimeout(timer);
  return outbox.find(key);
}

function describe(row: OutboxRow | undefined, isMailbox: boolean): string {
  const ids = row?.sent.filter(Boolean).join(", ");
  const parts = row?.sent.length ?? 0;
  if (row?.state === "sent")
    return parts > 1 ? `sent ${parts} parts${ids && ` (ids: ${ids})`}` : `sent${ids && ` (id: ${ids})`}`;
  const sofar = parts > 0 ? ` after ${count(parts, "part")}` : "";
  if (row?.state === "failed") return `failed${sofar}: ${row.error} The sender has not got it all.`;
  const why = isMailbox
    ? "stored until the sender reads it."
    : `stored, and sent as soon as it can be. ${row?.error ?? ""}`;
  return `queued${sofar}: ${why.trim()} Do not send it again.`;
}
