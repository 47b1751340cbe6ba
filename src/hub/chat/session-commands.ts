import { count, sameName, total } from "../../base/index.ts";
import { mayReach, parseChatId } from "../access/index.ts";
import { promptTitle } from "../approvals/prompt-view.ts";
import type { Tx } from "../db/index.ts";
import { type EventState, hostedRef, type Tally } from "../events/index.ts";
import type { WorkParts } from "../faults/layer.ts";
import type { RoutingParts } from "../routing/layer.ts";
import { type Project, takerIn } from "../routing/router.ts";
import { can, Session } from "../sessions/session.ts";
import type { Asker, Command } from "./commands.ts";

interface Uses
  extends Pick<WorkParts, "audit" | "lifecycle" | "prompts">,
    Pick<RoutingParts, "registry" | "held" | "ties" | "away" | "projects" | "routing" | "dispatcher"> {
  joins: { leave(tx: Tx, chat: string, isQuiet?: boolean): string | undefined };
}

/** The commands that show and choose where a chat's messages go. */
export function sessionCommands(uses: Uses): Record<string, Command> {
  const { audit, lifecycle, registry, held, ties, away, routing, dispatcher, prompts, projects, joins } = uses;
  const { tallies } = lifecycle;
  const takerOf = ({ chat, only, to, joined }: Asker): Session | Project | undefined =>
    takerIn(routing.decide({ lane: "direct", chat, only, to, quoted: joined?.ref, urgent: true }));
  const terminalsOf = ({ only }: Asker): Session[] =>
    registry.all.filter((session) => can(session).hasTerminal && mayReach(only, session.name));
  const projectsOf = ({ only }: Asker): Project[] => projects.all.filter(({ name }) => mayReach(only, name));
  const statusOf = (taker: Session | Project): string =>
    taker instanceof Session ? taker.statusText : `a project, ${registry.activityIn(taker.folder)}`;

  const list = (asker: Asker): string => {
    const current = takerOf(asker);
    const lines = [...terminalsOf(asker), ...projectsOf(asker)].map(
      (taker) => `${taker.name}: ${statusOf(taker)}${taker === current ? " (this chat)" : ""}`,
    );
    return lines.length > 0
      ? `${lines.join("\n")}\nPick one with /use NAME.`
      : "No session is running. Start one with: switchboard run";
  };

  /** Only an approver's direct chat learns more than that its own turn waits. */
  const openPrompts = ({ chat, role }: Asker): string[] => {
    const { source, place } = parseChatId(chat);
    const own = role === "approver" && place.kind === "person" ? prompts.openFor({ source, id: place.id }) : [];
    if (own.length > 0) return own.map((prompt) => `Open: ${promptTitle(prompt)}`);
    const holders = [...tallies.inChat(chat)].map(({ holder }) => holder);
    return prompts.table.open().some(({ session }) => holders.includes(session))
      ? ["Claude is waiting for an approval."]
      : [];
  };

  const status = (asker: Asker): string => {
    const taker = takerOf(asker);
    const n = (state: EventState): number =>
      total([...tallies.inChat(asker.chat)].filter((tally) => tally.state === state));
    const hasChoice = terminalsOf(asker).some(({ listening }) => listening) || projectsOf(asker).length > 0;
    const noTaker = hasChoice ? "This chat has no session now: see /sessions." : "No session is listening.";
    const seesAll = asker.role === "approver" && !asker.only && parseChatId(asker.chat).place.kind === "person";
    return [
      `You are ${asker.role === "approver" ? "an approver" : "a member"}.`,
      taker ? `This chat goes to ${taker.name} (${statusOf(taker)}).` : noTaker,
      ...(asker.joined ? [`You are in ${asker.joined.title}. /leave returns to your own.`] : []),
      `${count(n("queued"), "message")} queued, ${n("pushed")} pushed but not confirmed, ${n("seen")} seen, ${n("parked")} parked.`,
      ...openPrompts(asker),
      ...(seesAll ? dispatcher.whyEventsWait(5).map(({ n, why }) => `${n} waiting: ${why}`) : []),
    ].join("\n");
  };

  const use = (tx: Tx, asker: Asker, name: string): string => {
    const project = projectsOf(asker).find((each) => sameName(each.name, name));
    const picked =
      terminalsOf(asker).find((each) => each.listening && sameName(each.name, name))?.ref ??
      (project && hostedRef("", project));
    if (!picked && !sameName(name, "auto"))
      return `${name ? `No listening session or project is named "${name}".\n` : ""}${list(asker)}`;
    joins.leave(tx, asker.chat);
    ties.set(tx, asker.chat, "picked", picked);
    ties.set(tx, asker.chat, "last", undefined);
    const isBound = ({ state, address }: Tally) => state === "queued" && (address.project || address.quoted);
    const bound = lifecycle.events.oldestIn([...tallies.followingChat(asker.chat)].filter(isBound), 10_000);
    lifecycle.apply(tx, bound, { type: "requeue", readdress: { project: undefined, quoted: undefined } });
    return `This chat now goes to ${picked?.name ?? "the most active session"}.`;
  };

  const stop = (tx: Tx, asker: Asker, name: string): string => {
    const working = registry.all.filter((session) => session.busy && mayReach(asker.only, session.name));
    const { picked, holder, last } = routing.tiesOf(asker);
    const taker = takerOf(asker);
    const current = taker instanceof Session ? taker : undefined;
    const named = (sessions: Session[]): Session | undefined => sessions.find((each) => sameName(each.name, name));
    const workingHere = held.workingFor(asker.chat).filter((session) => working.includes(session));
    // A chat that is tied to no session means the one that is working.
    const isFree = !asker.to && !(picked ?? holder ?? last);
    const meant = workingHere[0] ?? (isFree && working.length === 1 ? working[0] : current);
    const session = name ? (named(workingHere) ?? named(working) ?? named(terminalsOf(asker))) : meant;
    // A member may stop only the conversation that the hub runs for their own chat.
    const isTheirs = session && can(session).belongsToChat && workingHere.includes(session);
    if (asker.role !== "approver" && !isTheirs && (name || current || session)) return "Only an approver can do that.";
    if (!session?.driver)
      return taker && !name
        ? `${taker.name} is not working for this chat.`
        : "No such session is working. See /sessions, then send /stop NAME.";
    const { isStopping, text } = session.driver.interrupt();
    if (isStopping) audit.add(tx, "verdict", asker.who, `Stop for session ${session.name}.`);
    return text;
  };

  return {
    status: { help: "/status: where your messages stand", run: (_tx, asker) => status(asker) },
    sessions: { help: "/sessions: the sessions and projects", run: (_tx, asker) => list(asker) },
    use: {
      help: "/use NAME: talk to that one in this chat or topic (/use auto undoes it)",
      takes: "argument",
      run: use,
    },
    leave: {
      help: "/leave: return from a report's conversation to your own",
      run: (tx, { chat }) => joins.leave(tx, chat, true) ?? "You are in your own conversation already.",
    },
    stop: { help: "/stop [NAME]: end the turn", takes: "argument", run: stop },
    away: {
      help: "/away [off]: also report turns that began at the terminal",
      forApprovers: true,
      takes: "argument",
      run(tx, { only }, word) {
        if (only) return "That is for the whole hub, and you are limited to some of its sessions.";
        return /^(?:on|off|)$/i.test(word) ? away.set(tx, !/off/i.test(word)) : "Send /away or /away off.";
      },
    },
  };
}
