import { Refusal } from "../../base/errors.ts";
import { SECOND } from "../../base/units.ts";
import type { Core } from "../core.ts";
import { firstLine } from "../delivery/presentation.ts";
import { keepCopy, type StoredFile } from "../file-folder.ts";
import { post } from "../outbox/post.ts";
import { checkSendable } from "../outbox/send-guard.ts";
import type { EventRow } from "../store/events.ts";
import type { OutboxRow } from "../store/outbox.ts";
import type { Call, ToolHandler } from "./call.ts";

const MAX_LISTED = 25;

export const reply: ToolHandler<"reply"> = async ({ chat_id: chat, text, reply_to, files = [], event_ids }, call) => {
  const { hub, session, key } = call;
  const { core } = hub;
  if (!hub.access.admitsChat(chat)) {
    throw new Refusal(
      "forbidden",
      `"${chat}" is not a chat that may be written to. Use the chat_id of an event exactly as given.`,
    );
  }
  if (!text.trim() && files.length === 0)
    throw new Refusal("invalid", "Give text or files. To settle an event silently, use ack.");
  const copies = await copyFiles(files, call);

  const answered = await core.db.write(() => {
    if (core.outbox.find(key)) return [];
    const events =
      event_ids?.map((id) => eventOfChat(core, id, chat)) ??
      core.events.heldBy(session.id).filter((event) => event.chat === chat);
    const passages = text.trim() ? [{ markdown: core.settings.maskOurs(text) }] : [];
    const named = hub.roster.listeners.some((other) => other !== session);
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

  const row = await outcome(core, key, hub.mailboxes.hasReader(chat) ? SECOND : 0);
  const lines = answered.slice(0, MAX_LISTED).map((event) => `- ${event.id}: ${firstLine(core, event)}`);
  if (answered.length > MAX_LISTED) lines.push(`- and ${answered.length - MAX_LISTED} more`);
  const settledText =
    lines.length > 0 ? `\nSettled these events. Reply again if you have not dealt with one:\n${lines.join("\n")}` : "";
  return { text: describe(row) + settledText, failed: row?.state === "failed", settled: answered.map(({ id }) => id) };
};

function eventOfChat(core: Core, id: string, chat: string): EventRow {
  const event = core.events.find(id);
  if (!event)
    throw new Refusal("not-found", `There is no event ${id}. Nothing was sent. Check the id, or leave out event_ids.`);
  if (event.chat && event.chat !== chat) {
    throw new Refusal("invalid", `Event ${id} came from chat ${event.chat}, not ${chat}. Nothing was sent.`);
  }
  return event;
}

async function copyFiles(files: string[], { hub: { core }, session }: Call): Promise<StoredFile[]> {
  const { config } = core.settings;
  const scope = {
    home: core.home,
    project: session.project,
    roots: config.files.roots,
    maxBytes: config.limits.uploadBytes,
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
    // Never at once: a stream that has just taken the reply needs a moment to record it.
    const timer = setTimeout(finish, Math.max(waitMs, 20));
    core.signals.on("outbox", check);
    check();
  });
}

function describe(row: OutboxRow | undefined): string {
  return row?.state === "sent" ? "sent" : "queued: stored until the sender reads it. Do not send it again.";
}
