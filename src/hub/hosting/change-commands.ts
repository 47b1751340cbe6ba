import { conflict } from "../../base/errors.ts";
import { parseChatId } from "../access/chat-id.ts";
import { mayReach } from "../access/people.ts";
import type { Change } from "../changes/change-table.ts";
import { diffMessage, showablePatch } from "../changes/diff-message.ts";
import type { Answer, Asker, Command } from "../chat/commands.ts";
import { describeFiles, summaryOf } from "../runs/change-line.ts";
import type { Conversation } from "./conversations.ts";
import type { HostingParts } from "./layer.ts";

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
