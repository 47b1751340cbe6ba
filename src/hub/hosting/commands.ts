import { conflict, raise } from "../../base/errors.ts";
import { describeUsd } from "../../base/units.ts";
import { sourceOfChat } from "../access/chat-id.ts";
import type { Asker, Command } from "../chat/commands.ts";
import type { Tx } from "../db/transaction.ts";
import { hostedRef } from "../events/address.ts";
import { changeCommands } from "./change-commands.ts";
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
