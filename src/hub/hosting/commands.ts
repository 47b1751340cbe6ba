import { conflict, describeUsd, raise } from "../../base/index.ts";
import { mayReach, parseChatId, sourceOfChat } from "../access/index.ts";
import type { Change } from "../changes/change-table.ts";
import { diffMessage, showablePatch } from "../changes/diff-message.ts";
import type { Answer, Asker, Command } from "../chat/commands.ts";
import type { Tx } from "../db/index.ts";
import { hostedRef } from "../events/index.ts";
import { describeFiles, summaryOf } from "../runs/change-line.ts";
import { type Conversation, topicOf } from "./conversations.ts";
import type { HostingParts } from "./layer.ts";
import type { ListedProject } from "./projects.ts";

type OnConversation = (tx: Tx, asker: Asker, project: ListedProject, conversation?: Conversation) => string;

/** The chat commands that act on the hosted conversation that a chat is in. */
export function conversationCommands(
  uses: HostingParts,
  endConversation: (tx: Tx, conversation: Conversation) => void,
): Record<string, Command> {
  const { acceptor, lifecycle, registry, routing, projects, conversations, budget, joins } = uses;
  const decide = ({ chat, only, to, joined }: Asker) =>
    routing.decide({ lane: "direct", chat, only, to, quoted: joined?.ref, urgent: true });
  const conversationOf = (asker: Asker): Conversation | undefined => {
    if (asker.joined) return conversations.get(asker.joined.ref.id);
    const decision = decide(asker);
    return "project" in decision ? conversations.find(decision.project.folder, topicOf(asker.chat)) : undefined;
  };
  const command = (name: string, does: string, run: OnConversation, refuse = (why: string) => why): Command => ({
    help: `/${name}: ${does}`,
    run(tx, asker) {
      const decision = decide(asker);
      const project = "project" in decision ? projects.inFolder(decision.project.folder) : undefined;
      if (project) return run(tx, asker, project, conversationOf(asker));
      return refuse(
        "session" in decision
          ? `/${name} is not possible from chat: ${decision.session.name} is a terminal session. Type ${name === "new" ? "/clear" : "it"} at the terminal.`
          : `/${name} needs a project that the hub runs, and this chat has none. See /sessions.`,
      );
    },
  });

  const refuseNew = (why: string): never => raise(conflict(why));
  const startAfresh: OnConversation = (tx, _asker, { name }, conversation) => {
    if (conversation && registry.get(conversation.id)?.busy)
      refuseNew(`${name} is still working. Wait for it or send /stop, and then /new.`);
    if (conversation) endConversation(tx, conversation);
    return `Your next message starts a new conversation in ${name}.`;
  };
  const newCommand = command("new", "start a new conversation, with any words that follow", startAfresh, refuseNew);

  return {
    new: {
      help: newCommand.help,
      takes: "message",
      run(tx, { joined, ...asker }, words) {
        // A joined conversation is left and not ended, since its events go on.
        joins.leave(tx, asker.chat);
        if (joined && !("project" in decide(asker))) return "/sessions shows where your next message goes.";
        return newCommand.run(tx, asker, words);
      },
    },

    compact: command("compact", "shorten what Claude remembers", (tx, { chat, only }, { name }, conversation) => {
      if (!conversation?.isStarted) return `This chat has no conversation in ${name} yet.`;
      if ([...lifecycle.tallies.inChat(chat)].some(({ state }) => state !== "parked"))
        return `${name} still has work from this chat. Send /compact once it has answered.`;
      const quoted = hostedRef(conversation.id, { name, folder: conversation.folder });
      const address = { lane: "direct", chat, only, quoted, own: "compaction" } as const;
      acceptor.store(tx, { source: sourceOfChat(chat), text: "/compact", address });
      return "Compacting the conversation.";
    }),

    cost: command("cost", "what this conversation has cost, and you today", (_tx, { who }, project, conversation) => {
      const { spentUsd, dailyUsd } = budget.ofPerson(uses.runs.originOfAccount(who.source, who.id));
      const own = `You have used ${describeUsd(spentUsd)}${dailyUsd ? ` of your ${describeUsd(dailyUsd)}` : ""}.`;
      const today = `${describeUsd(budget.spentToday(project))} of its ${describeUsd(project.settings.dailyUsd)}`;
      return `This conversation has cost ${describeUsd(conversation?.costUsd ?? 0)}, as Claude Code counts it. Today ${project.name} has used ${today}. ${own}`;
    }),

    ...changeCommands(uses, conversationOf),
  };
}

type Uses = Pick<HostingParts, "home" | "settings" | "changes" | "conversations" | "propose">;
type ConversationOf = (asker: Asker) => Conversation | undefined;

/** The chat commands that act on a change: this conversation's, or the one with the number given. */
export function changeCommands(uses: Uses, conversationOf: ConversationOf): Record<string, Command> {
  const { changes, conversations } = uses;

  /** Another's change is for approvers, and not in a group, where others would read the answer. */
  const mayUse = ({ chat, role, only }: Asker, change: Change): boolean => {
    const { chat: own, joinedBy } = conversations.get(change.conversation) ?? {};
    const isApprovers = role === "approver" && parseChatId(chat).place.kind === "person";
    return mayReach(only, change.project) && ([own, joinedBy].includes(chat) || isApprovers);
  };
  const meant = (asker: Asker, argument: string): Change => {
    if (argument && !/^#?\d{1,15}$/.test(argument))
      throw conflict("Send the command by itself, or with a change's number.");
    const change = argument
      ? changes.table.get(Number(argument.replace("#", "")))
      : changes.table.of(conversationOf(asker)?.id ?? "");
    if (change && mayUse(asker, change)) return change;
    throw conflict(
      argument ? `You have no change ${argument}.` : "This conversation has changed nothing in a workspace.",
    );
  };
  const command = (help: string, act: (id: number, asker: Asker) => Promise<Answer>): Command => ({
    help,
    takes: "argument",
    run(_tx, asker, argument) {
      const { id } = meant(asker, argument);
      return () => act(id, asker);
    },
  });

  const diff = (id: number): Promise<Answer> =>
    changes.use(id, async (change, { files }) => {
      if (change.files.length === 0) return `Change ${id} is empty.`;
      const { passages, files: attached } = await diffMessage(uses, await showablePatch(files.snapshots, change), id);
      const heading = { text: `Change ${id}: ${describeFiles(summaryOf(change))}` };
      return { passages: [heading, ...passages], files: attached };
    });

  return {
    diff: command("/diff [NUMBER]: what Claude has changed", diff),
    undo: command("/undo: take back the last turn's edits", (id, { who }) => changes.takeBack(id, "undo", who)),
    discard: command("/discard: take back all of them", (id, { who }) => changes.takeBack(id, "discard", who)),
    restore: command("/restore: reverse either", (id, { who }) => changes.takeBack(id, "restore", who)),
    publish: command("/publish [NUMBER]: propose it for a branch or a pull request", uses.propose),
    apply: {
      ...command("/apply [NUMBER]: put a change in the owner's folder", (id, { who }) => changes.apply(id, who)),
      forApprovers: true,
    },
  };
}
