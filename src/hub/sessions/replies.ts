import type { Tx } from "../db/index.ts";
import type { NewMessage, Outbox } from "../outbox/outbox.ts";
import type { Registry } from "./registry.ts";
import type { Session } from "./session.ts";

export interface ReplyPostingUses {
  outbox: Outbox;
  registry: Registry;
  projects: { readonly all: readonly { folder: string }[] };
}

/** Stores a session's reply. It is labelled `[name]` if the chat could also hear from another session or project. */
export function postReply(tx: Tx, uses: ReplyPostingUses, session: Session, reply: Omit<NewMessage, "kind">): void {
  const { outbox, registry, projects } = uses;
  const named =
    registry.listeners.some((other) => other !== session) ||
    projects.all.some(({ folder }) => folder !== session.project);
  outbox.post(tx, { ...reply, kind: "reply", body: { ...reply.body, from: session.ref, named } });
}
