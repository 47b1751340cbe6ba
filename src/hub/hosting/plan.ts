import type { Phase } from "./conversations.ts";
import type { Fault } from "./faults.ts";

/** A process that waits for a person still takes memory. */
const PROCESSES_PER_SLOT = 4;

/** The waiting events of one conversation, as far as the plan cares. */
export interface Work {
  project: string;
  conversation: string;
  /** Where it would work. Only one turn runs in a folder at a time. */
  folder: string;
  isFromPerson: boolean;
  /** It may be about other code than its conversation's process has, which only a new process gets. */
  needsFetch?: boolean;
  /** Set to their limit if all of it is from members who have spent that today. */
  spentUsd?: number;
  /** The place of its newest event in the order of arrival. */
  lastSeq: number;
}

/** A conversation that has a process, or is about to. */
export interface Running {
  conversation: string;
  folder: string;
  phase: Exclude<Phase, "asleep">;
  isBusy: boolean;
  /** Its turn waits for a person, and so holds no slot. */
  isWaiting?: boolean;
  idleSince: number;
  /** It was started with settings that have since changed. */
  isOutdated: boolean;
}

export interface HostingSnapshot<Waiting extends Work> {
  now: number;
  maxSessions: number;
  faults: readonly Fault[];
  running: readonly Running[];
  /** In the order in which they are served. */
  waiting: readonly Waiting[];
}

export type Wait =
  | { wait: "fault"; fault: Fault }
  | { wait: "slot"; maxSessions: number }
  | { wait: "person"; dailyUsd: number }
  | { wait: "folder" | "answers" | "own-turn" | "ending" };

export type Step<Waiting> =
  | { step: "start" | "deliver"; work: Waiting }
  | { step: "end"; conversation: string }
  | { step: "wait"; work: Waiting; why: Wait };

/** The only place that decides what to start, deliver, end or leave waiting. Later work never takes what earlier work waits for. */
export function plan<Waiting extends Work>(snapshot: HostingSnapshot<Waiting>): Step<Waiting>[] {
  const { now, maxSessions, faults, running, waiting } = snapshot;
  const steps: Step<Waiting>[] = [];
  const ending = new Set(running.filter(({ phase }) => phase === "finishing"));
  const idle = new Set(
    running.filter((each) => !each.isBusy && !ending.has(each)).sort((a, b) => a.idleSince - b.idleSince),
  );
  const busyFolders = new Set(running.flatMap(({ isBusy, folder }) => (isBusy ? folder : [])));
  const wantedFolders = new Set<string>();
  let freeSlots = Math.min(
    maxSessions - running.filter(({ isWaiting }) => !isWaiting).length,
    maxSessions * PROCESSES_PER_SLOT - running.length,
  );
  let slotsSoon = ending.size;
  let isSlotWanted = false;

  const end = (process: Running): void => {
    idle.delete(process);
    ending.add(process);
    steps.push({ step: "end", conversation: process.conversation });
  };

  const decide = (work: Waiting): "start" | "deliver" | Wait => {
    const fault = faults.find((each) => holdsBack(each, work, now));
    if (fault) return { wait: "fault", fault };
    if (work.spentUsd !== undefined) return { wait: "person", dailyUsd: work.spentUsd };
    const own = running.find(({ conversation }) => conversation === work.conversation);
    if (own && ending.has(own)) return { wait: "ending" };
    if (own?.isBusy && work.needsFetch) return { wait: "own-turn" };
    // A person may add to their turn. A stream of webhooks would never let it end.
    if (own?.isBusy)
      return work.isFromPerson || !(isSlotWanted || wantedFolders.has(work.folder)) ? "deliver" : { wait: "own-turn" };
    if (busyFolders.has(work.folder)) {
      wantedFolders.add(work.folder);
      return { wait: "folder" };
    }
    busyFolders.add(work.folder);
    if (own && (own.isOutdated || work.needsFetch)) end(own);
    if (own) return idle.delete(own) ? "deliver" : { wait: "ending" };
    if (freeSlots-- > 0) return "start";
    if (slotsSoon-- > 0) return { wait: "ending" };
    const [longestIdle] = idle;
    if (longestIdle) end(longestIdle);
    isSlotWanted ||= !longestIdle;
    if (longestIdle) return { wait: "ending" };
    return running.length >= maxSessions * PROCESSES_PER_SLOT ? { wait: "answers" } : { wait: "slot", maxSessions };
  };

  for (const work of waiting) {
    const decision = decide(work);
    steps.push(typeof decision === "string" ? { step: decision, work } : { step: "wait", work, why: decision });
  }
  return steps;
}

/** Whether it is a wait for what other conversations are using. */
export const isShared = ({ wait }: Wait): boolean => wait === "folder" || wait === "slot" || wait === "answers";

/** A clock that has been set back must not make a pause longer. */
export function isPaused({ raisedAt, retryAt }: Fault, now: number): boolean {
  return retryAt === undefined || (now >= raisedAt && now < retryAt);
}

function holdsBack(fault: Fault, work: Work, now: number): boolean {
  if (fault.project !== work.project || !["", work.conversation].includes(fault.conversation)) return false;
  return fault.detail.code === "overran" ? work.lastSeq <= fault.detail.throughSeq : isPaused(fault, now);
}
