import type { SessionRef } from "../events/address.ts";

/** "channel": a person started it, in a terminal. "hosted": the hub did. */
export type SessionKind = "channel" | "hosted";

interface Abilities {
  /** A person may be at its terminal, who sees its work and can answer its prompts. Such a session has a name of its own. */
  hasTerminal: boolean;
  /** Its conversation outlasts its process, and the hub starts another when there is work. */
  resumes: boolean;
  /** Its driver reports how every turn ended, even one that the session's end cut short. */
  reportsTurns: boolean;
  /** It works for the chats that wrote to it and for nobody else, so any of them may stop it. */
  belongsToChat: boolean;
}

const ABILITIES: Record<SessionKind, Abilities> = {
  channel: { hasTerminal: true, resumes: false, reportsTurns: false, belongsToChat: false },
  hosted: { hasTerminal: false, resumes: true, reportsTurns: true, belongsToChat: true },
};

/** What a session can do. Only a driver's own folder may ask which kind it is. A stored reference will do. */
export function can(session: { kind: SessionKind } | Pick<SessionRef, "hosted">): Abilities {
  return ABILITIES["kind" in session ? session.kind : session.hosted ? "hosted" : "channel"];
}
