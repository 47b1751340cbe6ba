import { count } from "../../base/units.ts";
import { setAway } from "../away.ts";
import type { Core } from "../core.ts";
import { packAddress, unpackAddress } from "../delivery/address.ts";
import { Queues } from "../delivery/queues.ts";
import type { Roster } from "../delivery/roster.ts";
import { route, sameName } from "../delivery/router.ts";
import type { Role } from "../store/people.ts";

export interface Asker {
  chat: string;
  who: string;
  role: Role;
}

type Command = (asker: Asker, argument: string) => string;

const HELP = `Write to me, and I pass it to Claude Code.
/status: where your messages stand
/sessions: the sessions that are running
/use NAME: talk to that session in this chat or topic (/use auto undoes it)
For approvers:
/stop [NAME]: end the turn at its next tool call
/away [off]: also report turns that began at the terminal
"yes ID" or "no ID": answer a permission prompt`;

/** Claude would take these for requests, and might claim to have done them. */
const TERMINAL_ONLY = ["clear", "compact", "cost", "model", "resume", "exit", "login", "logout"];

function forApprovers(command: Command): Command {
  return (asker, argument) => (asker.role === "approver" ? command(asker, argument) : "Only an approver can do that.");
}

/** The commands that the hub answers itself. None of them changes access. */
export class Commands {
  readonly #commands = new Map<string, Command>([
    ["start", () => HELP],
    ["help", () => HELP],
    ["status", (asker) => this.#status(asker)],
    ["sessions", (asker) => this.#sessions(asker)],
    ["use", (asker, name) => this.#use(asker, name)],
    ["stop", forApprovers((asker, name) => this.#stop(asker, name))],
    [
      "away",
      forApprovers((_asker, word) =>
        /^(?:on|off|)$/i.test(word) ? setAway(this.core, this.roster, !/off/i.test(word)) : "Send /away or /away off.",
      ),
    ],
    ...TERMINAL_ONLY.map((name): [string, Command] => [
      name,
      () => `/${name} is not possible from chat. Type it at the terminal.`,
    ]),
  ]);

  constructor(
    private readonly core: Core,
    private readonly roster: Roster,
  ) {}

  /** The command that `text` is, if it is one. Run it inside a write. */
  parse(text: string): ((asker: Asker) => string) | undefined {
    const [, name = "", argument = ""] = /^\/([a-z]+)(?: +([^\r\n]{1,100}))?$/i.exec(text.trim()) ?? [];
    const command = this.#commands.get(name.toLowerCase());
    return command && ((asker) => command(asker, argument));
  }

  #current(chat: string): string | undefined {
    const decision = route({ lane: "direct", chat }, new Queues(this.core, this.roster).tiesOf(chat), this.roster.all);
    return "session" in decision ? decision.session.id : undefined;
  }

  #status({ chat, role }: Asker): string {
    const queues = new Queues(this.core, this.roster);
    const session = this.roster.get(this.#current(chat) ?? "");
    const n = (state: "queued" | "pushed" | "seen" | "parked"): number => queues.inChat(chat, state);
    const nobody =
      this.roster.listeners.length > 0 ? "This chat's session has ended: see /sessions." : "No session is listening.";
    return [
      `You are ${role === "approver" ? "an approver" : "a member"}.`,
      session ? `This chat goes to ${session.name} (${session.standing}).` : nobody,
      `${count(n("queued"), "message")} queued, ${n("pushed")} pushed but not confirmed, ${n("seen")} seen, ${n("parked")} parked.`,
    ].join("\n");
  }

  #sessions({ chat }: Asker): string {
    const current = this.#current(chat);
    const lines = this.roster.all.map(
      ({ id, name, standing }) => `${name}: ${standing}${id === current ? " (this chat)" : ""}`,
    );
    return lines.length > 0
      ? `${lines.join("\n")}\nPick one with /use NAME.`
      : "No session is running. Start one with: switchboard run";
  }

  #stop({ chat, who }: Asker, name: string): string {
    const current = this.roster.get(this.#current(chat) ?? "");
    const working = this.roster.all.filter(({ busy }) => busy);
    // A chat that is not tied to a session means the one that is working.
    const isTied = Object.values(new Queues(this.core, this.roster).tiesOf(chat)).some(
      (tie) => typeof tie === "object" && tie.id === current?.id,
    );
    const meant = isTied || working.length !== 1 ? current : working[0];
    const session = name ? this.roster.all.find((each) => sameName(each.name, name)) : meant;
    if (!session) return "There is no such session. See /sessions, then send /stop NAME.";
    if (session.hooks === "none" || !session.engaged)
      return `${session.name} can be stopped only at the terminal: /stop needs the plugin, in a session that has had a message.`;
    if (!session.busy) return `${session.name} is not working on anything.`;
    this.core.audit.add("verdict", who, `Stop for session ${session.name}.`);
    this.core.db.afterCommit(() => void session.link?.call("halt", {}).catch(() => {}));
    return `${session.name} will stop at its next tool call.`;
  }

  #use(asker: Asker, name: string): string {
    const { chats, events } = this.core;
    const session = this.roster.listeners.find((candidate) => sameName(candidate.name, name));
    if (!session && !sameName(name, "auto")) {
      return `${name ? `No listening session is named "${name}".\n` : ""}${this.#sessions(asker)}`;
    }
    chats.set(asker.chat, "picked", session?.ref);
    chats.set(asker.chat, "last", undefined);
    const waiting = new Queues(this.core, this.roster)
      .in("queued")
      .filter((queue) => queue.address.chat === asker.chat && !queue.address.to);
    for (const event of events.waiting(
      "queued",
      waiting.map(({ packed }) => packed),
      10_000,
    )) {
      const address = packAddress({ ...unpackAddress(event.address), project: undefined, quoted: undefined });
      if (event.address !== address) events.move(event, { state: "queued", address });
    }
    return session ? `This chat now goes to ${session.name}.` : "This chat now goes to the most active session.";
  }
}
