import { hash } from "node:crypto";
import { basename, sep } from "node:path";
import * as z from "zod";
import { mayReach, type Person, sqlIsWithin } from "../../../hub/access/index.ts";
import type { PromptView } from "../../../hub/approvals/prompt-view.ts";
import type { EventState } from "../../../hub/events/index.ts";
import type { Hub } from "../../../hub/hub.ts";
import type { Message } from "../../../hub/outbox/history.ts";
import { excerpt } from "../../../protocol/event.ts";
import { shownText, type Tree, treeOf } from "../../../text/tree.ts";
import { chatOf, mayOpen, requireConversation, roleOf, sessionOf } from "../browser.ts";

const MAX_MESSAGES = 5000;

type Uses = Pick<Hub, "db" | "settings" | "history" | "approvals" | "lifecycle" | "runs">;

/** A message as the page shows it. Markdown is parsed here, which keeps the page's script small. */
export interface MessageView {
  id: string;
  seq: number;
  /** Differs whenever anything else here does. */
  version: string;
  author: "you" | "claude" | "hub";
  at: number;
  /** What a reader sees, with no markup. Their own text is whole, to be edited; any other is cut. */
  text: string;
  tree: Tree;
  session?: string;
  state?: EventState | "stopped";
  reaction?: string;
  edited?: boolean;
  isReport?: boolean;
  quote?: string;
  /** The prompt that it announces. */
  prompt?: PromptView;
  files: { name: string; url?: string }[];
}

export const chatParams = z.object({
  session: z.string().optional(),
  limit: z.int().min(1).max(MAX_MESSAGES),
  /** The `seq` of the oldest message on screen, which stays in the answer however many follow it. */
  from: z.int().optional(),
  /** The versions that the page already has. */
  known: z.array(z.string()).default([]),
});

type ChatParams = z.output<typeof chatParams>;

/** The latest messages, oldest first. One that the page already has is given as its version alone. */
export function readChat(hub: Uses, account: Person, params: ChatParams): Promise<(MessageView | string)[]> {
  const { session, limit, from, known } = params;
  requireConversation(account, session);
  const chat = chatOf(account, session);
  const sql = "select count(*) from messages indexed by messages_by_chat where chat = ? and seq >= ?";
  const onScreen = from === undefined ? 0 : (hub.db.value<number>(sql, chat, from) ?? 0);
  const has = new Set(known);
  const isShown = (message?: Message): boolean => !message?.prompt || maySeePrompt(hub, account, message.prompt);
  const messages = hub.history.latest(chat, Math.min(MAX_MESSAGES, Math.max(limit, onScreen)));
  return Promise.all(
    messages.filter(isShown).map(async (message) => {
      const state = message.eventId ? stateOf(hub, message.eventId) : undefined;
      const repliedTo = message.replyTo ? hub.history.find(chat, message.replyTo) : undefined;
      const quoted = isShown(repliedTo) ? repliedTo : undefined;
      const prompt = message.prompt ? hub.approvals.prompts.table.get(message.prompt) : undefined;
      const shown = JSON.stringify([message, state, quoted?.text, prompt?.outcome]);
      const version = hash("sha256", shown, "base64url").slice(0, 10);
      if (has.has(version)) return version;
      const quote = quoted && excerpt((await textOf(quoted)) || "(a file)", 200);
      const view = prompt && hub.approvals.prompts.view(prompt);
      return { ...(await viewContent(message)), version, state, quote, prompt: view };
    }),
  );
}

/** A prompt's message stays in the chat after its reader has lost the role or the session that it was for. */
function maySeePrompt({ approvals }: Uses, account: Person, promptId: number): boolean {
  if (roleOf(account) === "owner") return true;
  const prompt = approvals.prompts.table.get(promptId);
  return prompt !== undefined && account.role === "approver" && mayReach(account.sessions, prompt.sessionName);
}

/** Whether a message in a conversation that they may open carries the stored file. */
export function mayFetchFile(hub: Uses, account: Person, storedName: string): boolean {
  const sql = `select distinct chat, body ->> 'prompt' as prompt
    from messages, json_each(iif(json_valid(body), body, '{}'), '$.attachments') as file
    where ${sqlIsWithin("chat")} and substr(file.value ->> 'path', -length(?2)) = ?2`;
  return hub.db
    .all<{ chat: string; prompt: number | null }>(sql, chatOf(account), sep + storedName)
    .some(({ chat, prompt }) => mayOpen(account, sessionOf(chat)) && (!prompt || maySeePrompt(hub, account, prompt)));
}

function stateOf({ lifecycle, runs }: Uses, eventId: string): MessageView["state"] {
  const state = lifecycle.events.find(eventId)?.state;
  return state === "done" && runs.table.lastOn(eventId)?.outcome === "stopped" ? "stopped" : state;
}

async function viewContent(message: Message): Promise<Omit<MessageView, "version">> {
  const text = withoutLabel(message);
  const { id, seq, sender, byHub, at, from, reaction, edited, isReport, attachments = [] } = message;
  return {
    ...{ id, seq, at, reaction, edited, isReport },
    author: sender !== null ? "you" : byHub ? "hub" : "claude",
    text: await textOf(message),
    // What they typed is shown as Claude gets it.
    tree: sender !== null ? text : await treeOf(text),
    session: from?.name,
    files: attachments.map(({ name = "file", path }) => ({
      name,
      url: path && `/console/files/${encodeURIComponent(basename(path))}`,
    })),
  };
}

async function textOf(message: Message): Promise<string> {
  return message.sender !== null ? message.text : excerpt(await shownText(withoutLabel(message)), 200);
}

/** Where several sessions run, a reply begins with its session's name in brackets. The page says that beside it. */
function withoutLabel({ text, isLabelled }: Message): string {
  return isLabelled ? text.split("\n").slice(1).join("\n") : text;
}

export interface Conversation {
  /** "" for the conversation with any session. */
  session: string;
  /** The `seq` of the latest message that was sent to them, prompts aside. */
  latest: number;
}

/** Steps from each chat to the next in the index, so that it costs the same however long they are. */
export function listConversations(hub: Pick<Hub, "db">, account: Person): Conversation[] {
  // "0" is the character after "/".
  const sql = `with recursive threads (chat) as (
      select ?1 union all
      select (select min(chat) from messages where chat > max(threads.chat, ?1 || '/') and chat < ?1 || '0')
      from threads where chat is not null
    )
    select chat, ifnull((
      select seq from messages indexed by messages_by_chat where messages.chat = threads.chat and sender is null
      and iif(json_valid(body), body ->> 'prompt', null) is null order by seq desc limit 1
    ), 0) as latest from threads where chat is not null`;
  const rows = hub.db.all<{ chat: string; latest: number }>(sql, chatOf(account));
  return rows.map(({ chat, latest }) => ({ session: sessionOf(chat), latest }));
}
