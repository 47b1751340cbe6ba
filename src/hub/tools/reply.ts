import { Refusal } from "../../base/errors.ts";
import { count, SECOND } from "../../base/units.ts";
import { isFromFleet, parseChatId } from "../chat-id.ts";
import type { Core } from "../core.ts";
import { firstLine } from "../delivery/presentation.ts";
import type { Session } from "../delivery/session.ts";
import { keepCopy, type StoredFile } from "../file-folder.ts";
import { checkSendable } from "../outbox/send-guard.ts";
import { post } from "../post.ts";
import type { EventRow } from "../store/events.ts";
import type { OutboxRow } from "../store/outbox.ts";
import type { Call, ToolHandler } from "./call.ts";
import { checkChat } from "./chat-tools.ts";

const MAX_LISTED = 25;
/** Already dozens of messages on any platform. */
const MAX_CHAT_TEXT = 200_000;

export const reply: ToolHandler<"reply"> = async ({ chat_id: chat, text, reply_to, files = [], event_ids }, call) => {
  const { hub, session, key } = call;
  const { core } = hub;
  checkChat(hub, chat);
  const platform = hub.sources.get(parseChatId(chat).source);
  await platform?.loaded;
  const limits = platform?.source && (platform.source.limits ?? {});
  if (limits && text.length > MAX_CHAT_TEXT)
    throw new Refusal("too-large", `That is over ${MAX_CHAT_TEXT} characters. Send it as a file.`);
  if (limits && files.length > 0 && !limits.fileBytes)
    throw new Refusal("invalid", `${platform.name} takes no files. Nothing was sent.`);
  if (!text.trim() && files.length === 0)
    throw new Refusal("invalid", "Give text or files. To settle an event silently, use ack.");
  const copies = await copyFiles(files, limits?.fileBytes, call);
  // Asked before the write, whose commit ends a `?wait` request.
  const waitMs = platform ? 10 * SECOND : hub.mailboxes.hasReader(chat) ? SECOND : 0;

  const answered = await core.db.write(() => {
    if (core.outbox.find(key)) return [];
    const events =
      event_ids?.map((id) => eventOfChat(core, id, chat)) ??
      heldForChat(core, session, chat).filter(({ state }) => state === "seen" || session.hooks !== "working");
    const passages = text.trim() ? [{ markdown: core.settings.maskOurs(text) }] : [];
    const named = !isFromFleet(core.settings.config, chat) && hub.roster.listeners.some((other) => other !== session);
    post(core, {
      key,
      chat,
      kind: "reply",
      body: { passages, files: copies, replyTo: reply_to, from: session.ref, named },
    });
    const unique = [...new Map(events.map((event) => [event.id, event])).values()];
    for (const event of unique) {
      core.outbox.linkToEvent(key, event.id);
      hub.custody.settle(session, event);
    }
    // A passing `claude -p` must not draw the conversation to itself.
    if (session.listening) core.chats.set(chat, "last", session.ref);
    return unique;
  });

  const row = await outcome(core, key, waitMs);
  const lines = answered.slice(0, MAX_LISTED).map((event) => `- ${event.id}: ${firstLine(core, event)}`);
  if (answered.length > MAX_LISTED) lines.push(`- and ${answered.length - MAX_LISTED} more`);
  const unread = event_ids
    ? []
    : heldForChat(core, session, chat)
        .slice(0, MAX_LISTED)
        .map(({ id }) => id);
  const unreadText =
    unread.length > 0 ? `\nStill open in this chat: ${unread.join(", ")}. If your reply covered any, ack them.` : "";
  const settledText =
    lines.length > 0 ? `\nSettled these events. Reply again if you have not dealt with one:\n${lines.join("\n")}` : "";
  return {
    text: describe(row, !platform) + settledText + unreadText,
    failed: row?.state === "failed",
    settled: answered.map(({ id }) => id),
  };
};

function heldForChat(core: Core, session: Session, chat: string): EventRow[] {
  return core.events.heldBy(session.id).filter((event) => event.chat === chat);
}

function eventOfChat(core: Core, id: string, chat: string): EventRow {
  const event = core.events.find(id);
  if (!event)
    throw new Refusal("not-found", `There is no event ${id}. Nothing was sent. Check the id, or leave out event_ids.`);
  if (event.chat && event.chat !== chat) {
    throw new Refusal("invalid", `Event ${id} came from chat ${event.chat}, not ${chat}. Nothing was sent.`);
  }
  return event;
}

async function copyFiles(
  files: string[],
  maxBytes: number | undefined,
  { hub: { core }, session }: Call,
): Promise<StoredFile[]> {
  const { config } = core.settings;
  const scope = {
    home: core.home,
    project: session.project,
    roots: config.files.roots,
    maxBytes: maxBytes ?? config.limits.uploadBytes,
  };
  const paths = await Promise.all(files.map((file) => checkSendable(file, scope)));
  return Promise.all(paths.map((path) => keepCopy(core.home, path)));
}

/** The row once it has been sent or has met a fault, or as it stands after `waitMs`. */
function outcome(core: Core, key: string, waitMs: number): Promise<OutboxRow | undefined> {
  return new Promise((resolve) => {
    const finish = (): void => {
      clearTimeout(timer);
      core.signals.off("outbox", check);
      resolve(core.outbox.find(key));
    };
    const check = (): void => {
      const row = core.outbox.find(key);
      if (row?.state !== "pending" || row.error) finish();
    };
    // After a stall, timers run before the commit that is due, which may be the one that records the send.
    const timer = setTimeout(() => setImmediate(finish), waitMs);
    core.signals.on("outbox", check);
    check();
  });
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
