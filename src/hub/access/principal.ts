/** Whoever runs the hub: at the command line, or in a browser that their own link signed in. */
export interface Owner {
  kind: "owner";
  via: "cli" | "console";
}

/** Someone on a source. It holds no role, since that can change at any moment and is looked up for each call. */
export interface Account {
  kind: "account";
  source: string;
  id: string;
}

export interface Session {
  kind: "session";
  name: string;
}

/** Who makes a call. */
export type Principal = Owner | Account | Session;

/** Who an audit entry is about: a caller, or the hub when it acts unasked, with whom or what it acts for. */
export type Actor = Principal | { kind: "hub"; actsFor: string };

export const OWNER_AT_CLI: Owner = { kind: "owner", via: "cli" };
export const OWNER_AT_CONSOLE: Owner = { kind: "owner", via: "console" };

export const asAccount = ({ source, id }: Omit<Account, "kind">): Account => ({ kind: "account", source, id });
export const asSession = (name: string): Session => ({ kind: "session", name });
export const hubFor = (actsFor: string): Actor => ({ kind: "hub", actsFor });

export function nameOf(actor: Actor): string {
  if (actor.kind === "owner") return actor.via;
  if (actor.kind === "account") return `${actor.source}:${actor.id}`;
  return actor.kind === "session" ? actor.name : actor.actsFor;
}
