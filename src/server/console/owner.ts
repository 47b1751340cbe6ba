import { Refusal } from "../../base/errors.ts";
import { directChatId } from "../../hub/access/chat-id.ts";
import { mayReach, type Person } from "../../hub/access/people.ts";
import type { Principal } from "../../hub/access/principal.ts";
import type { Hub } from "../../hub/hub.ts";
import { OWNER } from "../../sources/web/source.ts";

/** Who makes a call from the console: with the id of their sign-in, and their account as it is at this moment. */
export type Browser = Principal & { signIn: string; account: Person };

/** The name of the web chat in the config, if it has one. */
export function webSourceName({ settings }: Pick<Hub, "settings">): string | undefined {
  return Object.entries(settings.config.sources).find(([, { type }]) => type === "web")?.[0];
}

/** The web chat's conversation with any session. The conversation with a chosen session is a thread of it. */
export function ownerChat(hub: Pick<Hub, "settings">): string {
  return directChatId(webSourceName(hub) ?? "", OWNER);
}

/** The account that every signed-in browser acts as, if it has access now. */
export function findOwner(hub: Pick<Hub, "settings" | "access">): Person | undefined {
  return hub.access.find(webSourceName(hub) ?? "", OWNER);
}

/** Whether they may read and write in the conversation with this session. With none, it is the one with any. */
export function mayOpen({ sessions }: Person, session?: string): boolean {
  return !session || mayReach(sessions, session);
}

export function requireConversation(account: Person, session?: string): void {
  if (!mayOpen(account, session))
    throw new Refusal("forbidden", `You may talk only to: ${account.sessions?.join(", ")}. Pick one from the list.`);
}

/** Someone who could change access could lift any limit on themselves, so a limited owner may only chat. */
export function mayManage({ role, sessions }: Person): boolean {
  return role === "approver" && !sessions;
}
