import { count, describeDuration, groupBy, MINUTE, SECOND, total } from "../../base/index.ts";
import { type Queue, quoteLine } from "../events/index.ts";
import type { RoutingParts } from "../routing/layer.ts";

/** A reason why work has stopped, as it stands now. */
export interface CurrentFault {
  /** The same for as long as it is the same fault. */
  key: string;
  text: string;
  /** For the log, where `text` quotes an event or Claude. */
  logText?: string;
  /** What is said once it is over. */
  over: string;
  /** How long it must last before anyone is told. */
  graceMs?: number;
  /** After a restart, it takes a while to be known again. */
  isSlowToShow?: boolean;
  /** The one chat that it concerns. That chat has been told already, in other words. */
  chat?: string;
  /** How many events it concerns, for a fault that is news again when they have become more. */
  size?: number;
  /** It only follows from another fault, so it is no news. */
  isConsequence?: boolean;
}

export const TAKE_OVER_MS = 30 * SECOND;
/** Connections drop and come back all the time. */
const SOURCE_GRACE_MS = 2 * MINUTE;
/** Waits for further destinations are told as one. */
const MAX_DESTINATIONS = 10;

export interface FaultSources
  extends Pick<RoutingParts, "settings" | "sources" | "lifecycle" | "registry" | "mutes" | "dispatcher" | "now"> {
  /** What keeps hosted projects from working, by their names. */
  projectFaults(): [project: string, text: string][];
}

/** The faults that can be read from the hub's present state. */
export function currentFaults(uses: FaultSources): CurrentFault[] {
  return [...longWaits(uses), ...parked(uses), ...deafSessions(uses), ...failingSources(uses), ...faultyProjects(uses)];
}

/** The chat that all of these belong to, if there is one. */
export function soleChat(chats: Iterable<string | null | undefined>): string | undefined {
  const [first, ...others] = new Set(chats);
  return others.length === 0 ? (first ?? undefined) : undefined;
}

const soleChatOf = (queues: Iterable<Queue>): string | undefined =>
  soleChat([...queues].map(({ address }) => address.chat));

function longWaits({ settings, lifecycle, mutes, dispatcher, projectFaults, now }: FaultSources): CurrentFault[] {
  const limit = settings.config.reports.waitMinutes * MINUTE;
  const late = [...lifecycle.tallies.in("queued")].filter((queue) => {
    const { digest, batchSeconds = 0 } = queue.address;
    const since = mutes.waitingSince(queue, lifecycle.events.headOf(queue).since);
    return !digest && now() - since > limit + batchSeconds * SECOND;
  });
  const faulty = new Map(projectFaults());
  const isHeldUp = (queue: Queue): boolean =>
    dispatcher.forProjects.some(({ taker, queues }) => faulty.has(taker.name) && queues.has(queue));
  // Each destination is a fault of its own, so that an event for a name that nobody runs does not hide the next wait.
  const destinationOf = ({ address: { to, repository, project } }: Queue): string => to ?? repository ?? project ?? "";
  const byDestination = [...groupBy(late, destinationOf)];
  const others = byDestination.splice(MAX_DESTINATIONS).flatMap(([, queues]) => queues);
  return [...byDestination, ["other destinations", others] as const].flatMap(([destination, queues]) => {
    const [first] = queues;
    if (!first) return [];
    return {
      key: `waiting ${destination}`,
      text: `${count(total(queues), "event")} waiting, some for over ${describeDuration(limit)}. ${dispatcher.explain(first.address, first.source)}`,
      over: `Events ${destination && `for ${destination} `}no longer wait in the queue.`,
      graceMs: 5 * SECOND,
      chat: soleChatOf(queues),
      size: queues === others ? others.length : undefined,
      isConsequence: queues.every(isHeldUp),
    };
  });
}

function parked({ lifecycle: { tallies, events } }: FaultSources): CurrentFault[] {
  const queues = tallies.in("parked");
  const [oldest] = queues.size > 0 ? events.longestIn("parked", Number.MAX_SAFE_INTEGER, 1) : [];
  if (!oldest) return [];
  const text = `${count(total(queues), "event")} parked, such as ${quoteLine(events, oldest)}. ${oldest.reason} See: switchboard events --state parked`;
  // A chat is told when its message is parked, but cannot be told that its reply did not get through.
  const chat = soleChatOf(queues);
  const logText = `${count(total(queues), "event")} parked. See: switchboard events --state parked`;
  return [{ key: "parked", text, logText, over: "No event is parked any more.", chat, size: total(queues) }];
}

function deafSessions({ registry, lifecycle }: FaultSources): CurrentFault[] {
  return registry.listeners.flatMap(({ id, name, isUnresponsive, busy }) => {
    const pushed = [...lifecycle.tallies.heldBy(id, "pushed")];
    if (!isUnresponsive || busy || pushed.length === 0) return [];
    const text = `Session ${name} does not seem to hear its events, and holds ${total(pushed)}. Look at its terminal, or run: switchboard doctor`;
    const over = `Session ${name} no longer holds anything unheard.`;
    return { key: `deaf ${id}`, text, over, graceMs: TAKE_OVER_MS, chat: soleChatOf(pushed) };
  });
}

function failingSources({ sources }: FaultSources): CurrentFault[] {
  return sources.all
    .filter(({ fault }) => fault)
    .map(({ name, fault }) => ({
      key: `source ${name}`,
      text: `The source ${name} is failing: ${fault}`,
      over: `The source ${name} no longer fails.`,
      graceMs: SOURCE_GRACE_MS,
      isSlowToShow: true,
    }));
}

function faultyProjects({ projectFaults, lifecycle: { tallies } }: FaultSources): CurrentFault[] {
  return projectFaults().map(([name, text]) => ({
    key: `project ${name}`,
    text: `Work in the project ${name} is held up. ${text}`,
    over: `The project ${name} is no longer held up.`,
    chat: soleChatOf([...tallies.in("queued"), ...tallies.in("pushed"), ...tallies.in("seen")]),
  }));
}
