import { homedir } from "node:os";
import { sep } from "node:path";
import { chatId } from "../../../hub/access/chat-id.ts";
import { mayReach, type Person } from "../../../hub/access/people.ts";
import { readStatus, type Status } from "../../../hub/api/status.ts";
import type { PromptView } from "../../../hub/approvals/prompt-view.ts";
import type { Hub, UsesOf } from "../../../hub/hub.ts";
import { type ConsoleRole, mayOpen, roleOf } from "../browser.ts";
import { type Conversation, listConversations } from "./messages.ts";

type Uses = Pick<Hub, "settings" | "pairings" | "held" | "runs" | "hosting"> & UsesOf<typeof readStatus>;

/** A terminal session or a project that they can write to. */
export interface Target {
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

export function readOverview(hub: Uses, account: Person): Overview {
  const { messageBytes, uploadBytes } = hub.settings.config.limits;
  const { prompts } = hub.approvals;
  const status = readStatus(hub);
  const conversations = listConversations(hub, account).filter(({ session }) => mayOpen(account, session));
  const targets = [
    ...status.sessions
      .filter(({ listening }) => listening)
      .map(({ name, project, standing }) => ({
        name,
        folder: fromHome(project),
        statusText: standing,
        isProject: false,
      })),
    ...status.projects.map(({ name, path, standing, trouble }) => ({
      name,
      folder: fromHome(path),
      statusText: trouble ? "has a fault" : standing,
      isProject: true,
    })),
  ];
  const chatWith = (thread: string): string => chatId(account.source, { kind: "person", id: account.id, thread });
  return {
    me: { name: account.id, role: roleOf(account) },
    // A terminal session comes before a project of the same name, as it does in routing.
    targets: targets.filter(
      ({ name }, i) => mayReach(account.sessions, name) && targets.findIndex((each) => each.name === name) === i,
    ),
    conversations,
    work: conversations.flatMap(({ session }) => workIn(hub, chatWith(session), session)),
    joined: conversations.flatMap(({ session }) => {
      const { title } =
        hub.hosting.joins.current({ chat: chatWith(session), only: account.sessions ?? undefined }) ?? {};
      return title ? { session, title } : [];
    }),
    prompts: prompts.openFor(account).map((prompt) => prompts.view(prompt)),
    limits: { messageBytes, uploadBytes },
    managed: roleOf(account) === "owner" ? { status, pairings: hub.pairings.latest().length } : undefined,
  };
}

/** Shorter, for a phone's width. */
function fromHome(folder: string): string {
  return folder.startsWith(homedir() + sep) ? `~${folder.slice(homedir().length)}` : folder;
}

function workIn({ held, runs, approvals: { prompts } }: Uses, chat: string, conversation: string): Work[] {
  return held.workingFor(chat).map((session) => {
    const isWaiting = prompts.table.open().some((prompt) => prompt.session === session.id && !prompt.card);
    const doing = isWaiting ? "waiting for approval" : session.activity?.tool;
    return { conversation, by: session.name, doing, startedAt: runs.table.open(session.id)[0]?.startedAt };
  });
}
