import { homedir } from "node:os";
import { sep } from "node:path";
import { mayReach, type Person } from "../../../hub/access/index.ts";
import { readStatus, type Status } from "../../../hub/api/status.ts";
import type { PromptView } from "../../../hub/approvals/prompt-view.ts";
import type { Hub } from "../../../hub/hub.ts";
import { type ConsoleRole, chatOf, mayOpen, roleOf } from "../browser.ts";
import { type Conversation, listConversations } from "./messages.ts";

/** A terminal session or a project that they can write to. */
interface Target {
  name: string;
  folder: string;
  statusText: string;
  isProject: boolean;
}

/** A turn on a message of theirs. */
export interface Work {
  /** The session that its conversation is with, or "" for any. */
  conversation: string;
  by: string;
  /** A tool's name, or that it waits for approval. */
  doing?: string;
  startedAt?: number;
}

/** What every view needs. */
export interface Overview {
  me: { name: string; role: ConsoleRole };
  targets: Target[];
  conversations: Conversation[];
  work: Work[];
  /** The conversations that have joined a report's. */
  joined: { session: string; title: string }[];
  prompts: PromptView[];
  limits: { messageBytes: number; uploadBytes: number };
  /** Only for the owner. */
  managed?: { status: Status; pairings: number };
}

export function readOverview(hub: Hub, account: Person): Overview {
  const { messageBytes, uploadBytes } = hub.settings.config.limits;
  const { prompts } = hub.approvals;
  const only = account.sessions ?? undefined;
  const status = readStatus(hub);
  const conversations = listConversations(hub, account).filter(({ session }) => mayOpen(account, session));
  return {
    me: { name: account.id, role: roleOf(account) },
    targets: targetsIn(status).filter(({ name }) => mayReach(account.sessions, name)),
    conversations,
    work: conversations.flatMap(({ session }) => workIn(hub, account, session)),
    joined: conversations.flatMap(({ session }) => {
      const title = hub.hosting.joins.current({ chat: chatOf(account, session), only })?.title;
      return title ? { session, title } : [];
    }),
    prompts: prompts.openFor(account).map((prompt) => prompts.view(prompt)),
    limits: { messageBytes, uploadBytes },
    managed: roleOf(account) === "owner" ? { status, pairings: hub.pairings.latest().length } : undefined,
  };
}

function targetsIn({ sessions, projects }: Status): Target[] {
  const targets = new Map<string, Target>();
  // A terminal session comes before a project of the same name, as it does in routing.
  const add = (name: string, folder: string, statusText: string, isProject: boolean): void => {
    if (!targets.has(name)) targets.set(name, { name, folder: fromHome(folder), statusText, isProject });
  };
  for (const { name, project, standing, listening } of sessions) if (listening) add(name, project, standing, false);
  for (const { name, path, standing, trouble } of projects) add(name, path, trouble ? "has a fault" : standing, true);
  return [...targets.values()];
}

/** Shorter, for a phone's width. */
function fromHome(folder: string): string {
  return folder.startsWith(homedir() + sep) ? `~${folder.slice(homedir().length)}` : folder;
}

function workIn({ held, runs, approvals: { prompts } }: Hub, account: Person, conversation: string): Work[] {
  return held.workingFor(chatOf(account, conversation)).map((session) => {
    const doing = prompts.table.holdsUp(session.id) ? "waiting for approval" : session.activity?.tool;
    return { conversation, by: session.name, doing, startedAt: runs.table.open(session.id)[0]?.startedAt };
  });
}
