import { basename } from "node:path";
import { forbidden } from "../../base/index.ts";
import type { ToolResult } from "../../link/session-messages.ts";
import type { ToolInput, ToolName } from "../../link/tool-inputs.ts";
import type { Access } from "../access/access.ts";
import type { FileFetcher } from "../chat/file-fetcher.ts";
import { type EventRow, type Events, unpackAddress } from "../events/index.ts";
import type { WorkParts } from "../faults/layer.ts";
import type { HistoryTable } from "../outbox/history.ts";
import type { Session } from "../sessions/session.ts";

/** How far back in a chat a conversation's files are looked for. */
const MESSAGES_WITH_FILES = 500;

export interface ToolUses
  extends Pick<WorkParts, "db" | "home" | "settings" | "now" | "access" | "sources" | "lifecycle" | "outbox">,
    Pick<WorkParts, "history" | "mailboxes" | "registry" | "ties" | "held" | "projects" | "routing" | "runs"> {
  formerHolders: WorkParts["formerHolders"];
  fetcher: FileFetcher;
  faults(): string[];
}

export interface Call {
  session: Session;
  /** The same when a call is repeated after a lost connection. */
  key: string;
}

export type ToolHandler<Name extends ToolName> = (
  input: ToolInput<Name>,
  call: Call,
) => ToolResult | Promise<ToolResult>;

export function checkChat(access: Access, { reach }: Session, chat: string, isReply = false): void {
  const isInReach = !reach || reach.chats.has(chat) || (isReply && reach.reportChats.has(chat));
  if (access.admitsChat(chat) && isInReach) return;
  throw forbidden(`"${chat}" is not a chat that has access. Use the chat_id of an event exactly as given.`);
}

/** Whether the session may read or settle this event. */
export function mayTouch(events: Events, session: Session, event: EventRow): boolean {
  if (!session.reach || event.session === session.id) return true;
  const { digest } = unpackAddress(event.address);
  return digest !== undefined && events.find(digest)?.session === session.id;
}

/** Whether the session may have this file, which is in the folder that holds every chat's attachments. */
export function mayOpen(history: HistoryTable, { reach }: Session, path: string): boolean {
  const isIt = (file: { path?: string }) => file.path && basename(file.path) === basename(path);
  const isIn = (chat: string) => history.latest(chat, MESSAGES_WITH_FILES).some((each) => each.attachments?.some(isIt));
  return !reach || [...reach.chats].some(isIn);
}
