import { obtain } from "../../base/index.ts";
import { pullKey } from "../changes/change-table.ts";
import { type EventRow, type Lifecycle, type Queue, unpackAddress } from "../events/index.ts";
import type { Group } from "../routing/queue-index.ts";
import { latest } from "../workspaces/workspace-table.ts";
import { type Conversation, newConversation, topicOf } from "./conversations.ts";
import type { HostingParts } from "./layer.ts";
import type { Work } from "./plan.ts";
import { type ListedProject, workFolderOf } from "./projects.ts";

export const EVENTS_PER_TURN = 20;
/** One-way events of many subjects share a queue, so more of them are read. */
const ONE_WAY_EVENTS = 100;

export interface WaitingWork extends Work {
  listed: ListedProject;
  /** The topic of a conversation that is not stored yet. */
  newTopic?: string;
  stored: Conversation;
  events: EventRow[];
}

/**
 * The front of the backlog, by conversation: people first, and then whoever has waited longest. From each group it
 * reads the first `depth` queues, those that have just come, and those of `chatsAtWork`, so a long backlog costs no more.
 */
export function readBacklog(uses: HostingParts, depth: number, chatsAtWork: readonly string[]): WaitingWork[] {
  const { lifecycle, dispatcher, projects, conversations } = uses;
  const front = dispatcher.forProjects.flatMap((group) => {
    const listed = projects.named(group.taker.name);
    if (!listed) return [];
    const rank = (event: EventRow): number => (group.lane === "webhook" ? 2 : event.chat ? 0 : 1);
    return frontOf(lifecycle, group, depth, chatsAtWork).map((event) => ({ event, listed, rank: rank(event) }));
  });
  front.sort((a, b) => a.rank - b.rank || a.event.seq - b.event.seq);

  const works = new Map<string, WaitingWork>();
  /** The chat whose words it holds, or is about to. */
  const chatIn = ({ id, chat, joinedBy }: Conversation): string | null | undefined =>
    chat ?? joinedBy ?? works.get(id)?.events.find((event) => event.chat)?.chat;
  /** A quote goes on with the conversation that it quotes, unless that would show one chat's words to another. */
  const quotedBy = ({ address, chat }: EventRow, folder: string): Conversation | undefined => {
    const { quoted } = unpackAddress(address);
    const conversation = quoted && conversations.get(quoted.id);
    if (conversation?.folder !== folder || conversation.endedAt) return undefined;
    return (chatIn(conversation) ?? chat) === chat ? conversation : undefined;
  };
  for (const { event, listed } of front) {
    const { topic, found } = findConversation(uses, event, listed.folder, chatIn);
    const known = quotedBy(event, listed.folder) ?? found;
    const stored = (): Conversation => known ?? newConversation(listed.folder, event.chat ?? undefined);
    const newTopic = known ? undefined : topic;
    const work = obtain(works, known?.id ?? `${listed.name} ${topic}`, () => emptyWork(listed, stored(), newTopic));
    work.events.push(event);
    work.isFromPerson ||= event.chat !== null;
    work.lastSeq = Math.max(work.lastSeq, event.seq);
  }
  const all = [...works.values()];
  return all.map((work) => ({ ...work, ...withinBudget(uses, work), needsFetch: namesOtherCode(uses, work) }));
}

function emptyWork(listed: ListedProject, stored: Conversation, newTopic?: string): WaitingWork {
  const place = { project: listed.name, conversation: stored.id, folder: workFolderOf(listed, stored.id) };
  return { ...place, listed, stored, newTopic, events: [], isFromPerson: false, lastSeq: 0 };
}

/** In a group, one member's limit holds back only their own messages. */
function withinBudget({ settings, runs, budget }: HostingParts, { events }: WaitingWork): Partial<WaitingWork> {
  const spentUsd = settings.config.hosting.personDailyUsd;
  const payable = spentUsd === undefined ? events : events.filter((event) => !budget.hasSpentAll(runs.originOf(event)));
  return payable.length > 0 ? { events: payable } : { spentUsd };
}

/**
 * All that a forge says of one pull request has one conversation, as have a source's events on one subject. One that
 * has come to hold a private chat's words gets no more of them, since its answers and reports go to others.
 */
function findConversation(
  uses: HostingParts,
  event: EventRow,
  folder: string,
  chatIn: (conversation: Conversation) => string | null | undefined,
): { topic: string; found?: Conversation } {
  const { lifecycle, conversations, changes, outbox } = uses;
  const { id, chat, source, address } = event;
  const { subject = id, code } = lifecycle.events.content(event) ?? {};
  const { repository } = unpackAddress(address);
  const isPrivate = (each: string | null | undefined): boolean => Boolean(each && outbox.takesNotices(each));
  const topic = chat ? topicOf(chat) : topicOf(source, subject);
  if (isPrivate(chat)) return { topic, found: conversations.find(folder, topic) };

  const pushed = code?.commit ? changes.table.pushedAs(code.commit) : undefined;
  const own = pushed?.state === "merged" ? undefined : pushed;
  const pull = repository && code?.pullRequest ? pullKey(repository, code.pullRequest) : own?.pull;
  const publisher = own && conversations.get(own.conversation);
  const found = [
    pull ? conversations.find(folder, topicOf(pull)) : undefined,
    publisher?.endedAt || (publisher?.chat ?? publisher?.joinedBy) ? undefined : publisher,
    conversations.find(folder, topic),
  ].find((each) => each?.folder === folder && !isPrivate(chatIn(each)));
  return { topic: pull ? topicOf(pull) : topic, found };
}

function namesOtherCode({ lifecycle, workspaces }: HostingParts, { stored, events }: WaitingWork): boolean {
  if (stored.phase === "asleep") return false;
  const code = events.flatMap((event) => lifecycle.events.content(event)?.code ?? []).at(-1);
  const workspace = code && workspaces.table.get(stored.id);
  // While its first workspace is being made, there is no telling.
  return workspace ? code.commit !== latest(workspace).head : code !== undefined && stored.phase === "preparing";
}

function frontOf({ events, tallies }: Lifecycle, group: Group, depth: number, atWork: readonly string[]): EventRow[] {
  const queues = new Set<Queue>();
  for (const queue of group.queues) if (queues.add(queue).size >= depth) break;
  for (const queue of group.arrivals) queues.add(queue);
  group.arrivals.clear();
  const chats = new Set([...atWork, ...[...queues].flatMap(({ address }) => address.chat ?? [])]);
  const ofChat = (chat: string): Queue[] => [...tallies.inChat(chat)].filter((queue) => group.queues.has(queue));
  // One more than a turn takes, to show whether anything newer waits behind a turn that overran.
  const messages = [...chats].flatMap((chat) => events.oldestIn(ofChat(chat), EVENTS_PER_TURN + 1));
  const oneWay = [...queues].filter(({ address }) => !address.chat);
  return [...messages, ...events.oldestIn(oneWay, ONE_WAY_EVENTS + depth)];
}
