import type { Account, Role } from "../access/index.ts";
import type { Tx } from "../db/index.ts";
import type { OutboxBody } from "../outbox/outbox.ts";
import type { Joined } from "../sessions/chat-ties.ts";

export interface Asker {
  chat: string;
  who: Account;
  role: Role;
  /** The only sessions and projects that they may reach. */
  only?: string[];
  /** The session or project that the message was addressed to. */
  to?: string;
  joined?: Joined;
}

export type Answer = string | Pick<OutboxBody, "passages" | "files">;

export interface Command {
  /** Its line in /help. Left out for one that is not listed. */
  help?: string;
  forApprovers?: boolean;
  /**
   * What the words after it are: its own argument, or a message that goes to Claude once it has run. In that case its
   * answer is not shown, so it fails by throwing a `Refusal`. Left out, the sender is told that the words were not used.
   */
  takes?: "argument" | "message";
  /** Returns the answer, or slow work that is done after the commit and resolves with it. */
  run(tx: Tx, asker: Asker, argument: string): string | (() => Promise<Answer>);
}

/** A command as someone wrote it. */
export interface TypedCommand extends Pick<Command, "takes"> {
  name: string;
  /** All that follows the name. */
  words: string;
  run(tx: Tx, asker: Asker): ReturnType<Command["run"]>;
}

/** Claude would take these for requests, and might claim to have done them. */
const TERMINAL_ONLY = ["clear", "model", "resume", "exit", "login", "logout"];

/** The command that `text` starts with, if any. */
export type CommandReader = (text: string) => TypedCommand | undefined;

/** For the chat commands that the hub answers itself. None of them changes access. */
export function commandReader(given: Record<string, Command>): CommandReader {
  const help: Command = { run: () => helpFor(Object.values(given)) };
  const commands = new Map(Object.entries({ start: help, help, ...given }));
  for (const name of TERMINAL_ONLY)
    commands.set(name, { run: () => `/${name} is not possible from chat. Type it at the terminal.` });

  return (text) => {
    const [start = "", typed = ""] = /^\s*\/([a-z]{1,20})(?!\S)/i.exec(text) ?? [];
    const name = typed.toLowerCase();
    const command = commands.get(name);
    if (!command) return undefined;
    const words = text.slice(start.length).trim();
    const unread = words && !command.takes ? `\nThe words after /${name} were not used, and did not go to Claude.` : "";
    const run: TypedCommand["run"] = (tx, asker) => {
      if (command.forApprovers && asker.role !== "approver") return "Only an approver can do that.";
      const answer = command.run(tx, asker, words);
      return typeof answer === "string" ? answer + unread : answer;
    };
    return { name, words, takes: command.takes, run };
  };
}

function helpFor(commands: Command[]): string {
  return [
    "Write to me, and I pass it to Claude Code.",
    ...commands.flatMap(({ help, forApprovers }) => (help && !forApprovers ? help : [])),
    "For approvers:",
    ...commands.flatMap(({ help, forApprovers }) => (help && forApprovers ? help : [])),
    '"yes ID", "always ID", "no ID" or "no ID REASON": answer a permission prompt',
  ].join("\n");
}
