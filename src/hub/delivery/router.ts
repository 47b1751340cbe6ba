import { hasRepository } from "../../base/repository.ts";
import type { ChatRow, SessionRef } from "../store/chats.ts";
import type { Address } from "./address.ts";

/** A session as routing sees it. */
export interface Candidate extends SessionRef {
  listening: boolean;
  /** False while the hub waits for it to come back after a restart. */
  connected: boolean;
  confirmed: boolean;
  stalled: boolean;
  lastActiveAt: number;
  repositories: readonly string[];
  branch?: string;
}

/** What ties a chat to a session. */
export interface Ties extends Pick<ChatRow, "picked" | "last"> {
  /** The session that holds the chat's open events. */
  holder?: SessionRef;
}

export type Wait =
  | { wait: "nobody" }
  | { wait: "forward"; source: string }
  | { wait: "name"; name: string }
  | { wait: "repository"; repository: string }
  | { wait: "project"; project: string };

/** Picks the session for a queue, or says what it waits for. `sessions` are in the order in which they joined. */
export function route<Session extends Candidate>(
  address: Address,
  ties: Ties,
  sessions: readonly Session[],
): { session: Session } | Wait {
  const listeners = sessions.filter((session) => session.listening);
  const allowed = narrow(address, ties, listeners);
  const fresh = allowed.sessions.filter((session) => !address.avoid?.includes(session.id));
  const [session] = (fresh.length > 0 ? fresh : allowed.sessions).toSorted(compare(address));
  if (session) return { session };
  return listeners.length === 0 && allowed.otherwise.wait === "project" ? { wait: "nobody" } : allowed.otherwise;
}

/** Whether a session that asks for its inbox may claim from this queue. It need not be listening. */
export function mayClaim(address: Address, ties: Ties, asker: Candidate, sessions: readonly Candidate[]): boolean {
  const rivals = sessions.filter((session) => session.listening || session === asker);
  return narrow({ ...address, avoid: undefined }, ties, rivals).sessions.includes(asker);
}

function narrow<Session extends Candidate>(
  { to, repository, project, quoted, avoid, forward }: Address,
  ties: Ties,
  sessions: readonly Session[],
): { sessions: readonly Session[]; otherwise: Wait } {
  if (forward) return { sessions: [], otherwise: { wait: "forward", source: forward } };
  if (to) return { sessions: sessions.filter(({ name }) => sameName(name, to)), otherwise: { wait: "name", name: to } };
  if (repository) {
    const inRepository = sessions.filter(({ repositories }) => hasRepository(repositories, repository));
    const inProject = inRepository.filter((session) => !project || session.project === project);
    const otherwise: Wait = project ? { wait: "project", project } : { wait: "repository", repository };
    return { sessions: inProject, otherwise };
  }
  const tie = [quoted, ties.picked, ties.holder, ties.last].find((ref) => ref && !avoid?.includes(ref.id));
  const home = project ?? tie?.project;
  if (home === undefined) return { sessions, otherwise: { wait: "nobody" } };
  const inProject = sessions.filter((session) => session.project === home);
  const tied = inProject.find(({ id }) => id === tie?.id) ?? inProject.find(({ name }) => name === tie?.name);
  return { sessions: tied ? [tied] : inProject, otherwise: { wait: "project", project: home } };
}

export function sameName(a: string, b: string): boolean {
  return a.toLowerCase() === b.toLowerCase();
}

function compare({ branch }: Address): (a: Candidate, b: Candidate) => number {
  const onBranch = (session: Candidate): number => Number(branch !== undefined && session.branch === branch);
  return (a, b) =>
    +a.stalled - +b.stalled ||
    onBranch(b) - onBranch(a) ||
    +b.connected - +a.connected ||
    +b.confirmed - +a.confirmed ||
    b.lastActiveAt - a.lastActiveAt;
}

/** For the sender. */
export function describeWait(wait: Wait): string {
  switch (wait.wait) {
    case "nobody":
      return "No Claude Code session is listening. This is kept, and goes to the next one that starts.";
    case "forward":
      return `This is kept until ${wait.source} has taken it to another machine.`;
    case "name":
      return `No session named "${wait.name}" is listening. This is kept until one is.`;
    case "repository":
      return `No session is open in ${wait.repository}. This is kept until one is.`;
    case "project":
      return (
        `The session that had this, in ${wait.project}, has ended. This is kept until one starts there. ` +
        "To hand it to another, send /sessions and then /use NAME."
      );
  }
}
