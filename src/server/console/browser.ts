import { forbidden } from "../../base/index.ts";
import { chatId, isWithin, parseChatId } from "../../hub/access/chat-id.ts";
import { accountOf, mayReach, type Person } from "../../hub/access/people.ts";
import { asAccount, OWNER_AT_CONSOLE, type Principal } from "../../hub/access/principal.ts";
import { describeSignIn, type SignIn } from "../../hub/access/sign-ins.ts";
import type { Conversation } from "../../hub/hosting/conversations.ts";
import type { Hub } from "../../hub/hub.ts";
import { OWNER } from "../../sources/web/source.ts";

/** Who makes a call from the console: with the id of their sign-in, and their account as it is at this moment. */
export type Browser = Principal & { signIn: string; description: string; account: Person };

const ROLES = ["member", "approver", "owner"] as const;
export type ConsoleRole = (typeof ROLES)[number];

/** Undefined if the sign-in's account has no access now. */
export function browserOf(
  { settings, access }: Pick<Hub, "settings" | "access">,
  signIn?: SignIn,
): Browser | undefined {
  const account = signIn && access.find(settings.webSource ?? "", signIn.account);
  if (!account) return undefined;
  const principal = account.id === OWNER ? OWNER_AT_CONSOLE : asAccount(account);
  return { ...principal, signIn: signIn.id, description: describeSignIn(signIn), account };
}

/** Someone who could change access could lift any limit on themselves, so a limited owner counts as any other account. */
export function roleOf({ id, role, sessions }: Person): ConsoleRole {
  return id === OWNER && role === "approver" && !sessions ? "owner" : role;
}

export function requireRole({ account }: Browser, least: ConsoleRole): void {
  if (ROLES.indexOf(roleOf(account)) >= ROLES.indexOf(least)) return;
  const who = least === "owner" ? "the owner, as an approver with no limit on sessions," : "an approver";
  const you = accountOf(account);
  throw forbidden(`Only ${who} can do that. You are ${you}, and roles are set with: switchboard access allow`);
}

/** Their conversation with any session, or the one with a chosen session, which is a thread of it. */
export function chatOf({ source, id }: Person, session?: string): string {
  return chatId(source, { kind: "person", id, thread: session });
}

/** The reverse of `chatOf`: the chosen session, or "" for any. */
export const sessionOf = (chat: string): string => parseChatId(chat).place.thread ?? "";

/** Whether they may read and write in the conversation with this session. With none, it is the one with any. */
export const mayOpen = ({ sessions }: Person, session?: string): boolean => !session || mayReach(sessions, session);

export function requireConversation(account: Person, session?: string): void {
  if (!mayOpen(account, session))
    throw forbidden(`You may talk only to: ${account.sessions?.join(", ")}. Pick one from the list.`);
}

/** Whether they could carry on this hosted conversation: it holds no other chat's words. */
export function mayJoin(account: Person, conversation: Conversation | undefined): boolean {
  if (!conversation || conversation.endedAt) return false;
  const chat = conversation.chat ?? conversation.joinedBy;
  return chat ? isWithin(chat, chatOf(account)) : account.role === "approver";
}
