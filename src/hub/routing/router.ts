import { hasRepository, sameName } from "../../base/index.ts";
import { mayReach } from "../access/index.ts";
import type { Address, SessionRef } from "../events/index.ts";
import { can, type Session } from "../sessions/session.ts";

/** A folder in which the hub may start Claude Code. */
export interface Project {
  name: string;
  folder: string;
  repositories: readonly string[];
  isDefault: boolean;
}

/** What ties a chat to a session. */
export interface Ties {
  picked?: SessionRef;
  /** The session that holds the chat's open events. */
  holder?: SessionRef;
  last?: SessionRef;
  /** An earlier message's files are still being fetched, and this one must not overtake it. */
  isFetching?: boolean;
}

export type Wait =
  | { wait: "nobody" | "choice" | "route" | "files" | "mute" }
  | { wait: "forward" | "digest" | "name" | "routed name" | "repository" | "project" | "retry"; on: string };

export type Decision = { session: Session } | { project: Project } | Wait;

export function takerIn(decision: Decision): Session | Project | undefined {
  if ("wait" in decision) return undefined;
  return "session" in decision ? decision.session : decision.project;
}

/**
 * Picks the session for a queue, or the project in which to start one, or says what it waits for.
 * `sessions` are in the order in which they joined.
 */
export function route(address: Address, ties: Ties, sessions: readonly Session[], all: readonly Project[]): Decision {
  if (address.digest) return { wait: "digest", on: address.digest };
  const reachable = ({ name }: { name: string }): boolean => mayReach(address.only, name);
  const listeners = sessions.filter((session) => session.listening && reachable(session));
  const projects = all.filter(reachable);
  const allowed = narrow(address, ties, listeners);
  const project = projectFor(allowed.otherwise, projects);
  // A quote goes on with the conversation that it quotes, and a conversation that is at work keeps its chat.
  if (project && allowed.tie && can(allowed.tie).resumes && [address.quoted, ties.holder].includes(allowed.tie))
    return { project };

  const fresh = allowed.sessions.filter((session) => !address.avoid?.includes(session.id));
  const [session] = (fresh.length > 0 || project ? fresh : allowed.sessions).toSorted(compare(address));
  if (session) return { session };
  if (project) return { project };
  const { otherwise } = allowed;
  // With no chat, there is nobody who could pick a session.
  if (otherwise.wait === "nobody" && projects.length > 0) return { wait: address.chat ? "choice" : "route" };
  if (otherwise.wait === "name" && address.isToRouted && all.length > 0 && !projectFor(otherwise, all))
    return { ...otherwise, wait: "routed name" };
  if (otherwise.wait !== "project") return otherwise;
  if (listeners.length + projects.length === 0) return { wait: "nobody" };
  return address.chat ? otherwise : { ...otherwise, wait: "retry" };
}

/** Whether a session that asks for its inbox may claim from this queue. It need not be listening. */
export function mayClaim(address: Address, ties: Ties, asker: Session, sessions: readonly Session[]): boolean {
  const rivals = sessions.filter((each) => (each.listening || each === asker) && mayReach(address.only, each.name));
  return narrow({ ...address, avoid: undefined }, ties, rivals).sessions.includes(asker);
}

/** The sessions that may have it, and what it waits for if there is none. */
function narrow(
  { to, repository, project, quoted, avoid, forward, fetching, only }: Address,
  ties: Ties,
  sessions: readonly Session[],
): { sessions: readonly Session[]; otherwise: Wait; tie?: SessionRef } {
  if (fetching || (ties.isFetching && !to)) return { sessions: [], otherwise: { wait: "files" } };
  if (forward) return { sessions: [], otherwise: { wait: "forward", on: forward } };
  const tie = (to || repository ? [quoted, ties.holder] : [quoted, ties.picked, ties.holder, ties.last]).find(
    (ref) => ref && !avoid?.includes(ref.id) && mayReach(only, ref.name),
  );
  if (to) {
    const named = sessions.filter(({ name }) => sameName(name, to));
    return { sessions: named, otherwise: { wait: "name", on: to }, tie: quoted };
  }
  if (repository) {
    const inRepository = sessions.filter(({ repositories }) => hasRepository(repositories, repository));
    const inProject = inRepository.filter((session) => !project || session.project === project);
    const otherwise: Wait = project ? { wait: "project", on: project } : { wait: "repository", on: repository };
    return { sessions: inProject, otherwise, tie };
  }
  const folder = project ?? tie?.project;
  if (folder === undefined) return { sessions, otherwise: { wait: "nobody" } };
  const inProject = sessions.filter((session) => session.project === folder);
  const tied = inProject.find(({ id }) => id === tie?.id) ?? inProject.find(({ name }) => name === tie?.name);
  return { sessions: tied ? [tied] : inProject, otherwise: { wait: "project", on: folder }, tie };
}

/** The listed project in which a new session would end this wait. */
function projectFor(wait: Wait, projects: readonly Project[]): Project | undefined {
  if (wait.wait === "name") return projects.find(({ name }) => sameName(name, wait.on));
  if (wait.wait === "repository") return projects.find(({ repositories }) => hasRepository(repositories, wait.on));
  if (wait.wait === "project") return projects.find(({ folder }) => folder === wait.on);
  if (wait.wait !== "nobody") return undefined;
  return projects.length === 1 ? projects[0] : projects.find(({ isDefault }) => isDefault);
}

/** Best first. */
export function compare({ branch }: Pick<Address, "branch">): (a: Session, b: Session) => number {
  const onBranch = (session: Session): number => Number(branch !== undefined && session.branch === branch);
  return (a, b) =>
    +a.isUnresponsive - +b.isUnresponsive ||
    onBranch(b) - onBranch(a) ||
    +b.connected - +a.connected ||
    +b.confirmed - +a.confirmed ||
    b.lastActiveAt - a.lastActiveAt;
}
