import type { Place } from "../../sources/source.ts";

/** The source of HTTP senders. */
export const HTTP = "http";
/** The source of `switchboard send`. */
export const CLI = "cli";
/** The HTTP sender who gave no token. */
export const ANONYMOUS = "anonymous";

export interface Chat {
  source: string;
  place: Place;
}

const encode = (part: string): string => part.replace(/[%/#]/g, encodeURIComponent);
const decode = (part: string): string => part.replace(/%(?:25|2F|23)/g, decodeURIComponent);

/** `source:person` or `source:#group`, then `/thread` if there is one. */
export function chatId(source: string, { kind, id, thread }: Place): string {
  return `${source}:${kind === "group" ? "#" : ""}${encode(id)}${thread ? `/${encode(thread)}` : ""}`;
}

export function directChatId(source: string, personId: string): string {
  return chatId(source, { kind: "person", id: personId });
}

/** Text that is no chat id gives a chat in no source. */
export function parseChatId(text: string): Chat {
  const [, source = "", group, id = "", thread] = /^([^:]+):(#?)([^/]+)(?:\/([^/]+))?$/.exec(text) ?? [];
  return { source, place: { kind: group ? "group" : "person", id: decode(id), thread: thread && decode(thread) } };
}

export const sourceOfChat = (chat: string): string => chat.slice(0, chat.indexOf(":"));

/** Whether `chat` is `parent` itself, or one of its threads. */
export const isWithin = (chat: string, parent: string): boolean => chat === parent || chat.startsWith(`${parent}/`);

/** The SQL for `isWithin`, of a column and the parameter `?1`. It can use an index: "0" is the character after "/". */
export function sqlIsWithin(column: string): string {
  return `(${column} = ?1 or (${column} > ?1 || '/' and ${column} < ?1 || '0'))`;
}

/** What records call an account or its chat once its name is free. No account can have this id. */
export const asRemoved = (directChat: string): string => `${directChat} (removed)`;

/** A mailbox is a chat to which the hub cannot send. Its messages wait until their reader fetches them. */
export const isMailbox = (chat: string): boolean => sourceOfChat(chat) === HTTP;
