import * as z from "zod";
import { DAY } from "../../base/index.ts";
import { type Place, type SourceContext, SourceError } from "../source.ts";
import type { Adapter } from "./adapter.ts";

/** Long enough for a stranger to be paired and answered. */
const STRANGER_MS = 2 * DAY;

const directChatSchema = z.object({ threadId: z.string(), heardAt: z.number().optional() });

type DirectChat = z.output<typeof directChatSchema>;

/**
 * Translates between the adapter's thread ids and the hub's places. A group's place holds the adapter's own ids. A
 * person's holds only their id, so their thread is stored.
 */
export class Threads {
  constructor(
    private readonly adapter: Adapter,
    private readonly context: SourceContext,
  ) {}

  /** Undefined for a direct chat. What the adapter does not call direct may be read by others, so it is a group. */
  groupOf(threadId: string): { group: string; thread?: string } | undefined {
    if (this.adapter.isDM?.(threadId)) return undefined;
    const group = this.adapter.channelIdFromThreadId?.(threadId) ?? threadId;
    return { group, thread: group === threadId ? undefined : threadId };
  }

  isAdmitted(person: string): boolean {
    return this.context.places().some(({ kind, id }) => kind === "person" && id === person);
  }

  /** A platform may deliver an old message late, which must not move `heardAt` back. */
  remember(person: string, threadId: string, sentAt: number): Promise<void> {
    const chat: DirectChat = { threadId, heardAt: Math.max(sentAt, this.heardAt(person) ?? 0) };
    return this.context.save(`person ${person}`, chat, this.isAdmitted(person) ? undefined : STRANGER_MS);
  }

  /** When the person last wrote, if that is known. */
  heardAt(person: string): number | undefined {
    return this.#directChat(person)?.heardAt;
  }

  async idOf({ kind, id, thread }: Place): Promise<string> {
    if (kind === "group") return this.#threadIn(id, thread);
    const threadId = this.#directChat(id)?.threadId ?? (await this.adapter.openDM?.(id));
    if (threadId) return threadId;
    throw new SourceError(`${this.adapter.name} cannot start a chat. ${id} must write to the bot first.`, "give-up");
  }

  /** The hub checks only the group, and an adapter's thread id can name any conversation. */
  #threadIn(group: string, thread = group): string {
    if (thread === group || this.groupOf(thread)?.group === group) return thread;
    throw new SourceError("That thread is not in this group. Use the chat_id of an event exactly as given.", "give-up");
  }

  #directChat(person: string): DirectChat | undefined {
    return directChatSchema.safeParse(this.context.load(`person ${person}`)).data;
  }
}
