import type { Passage } from "../../text/passage.ts";
import { directChatId, isMailbox, isWithin, type Person } from "../access/index.ts";
import type { Tx } from "../db/index.ts";
import { type EventRow, quoteLine } from "../events/index.ts";
import type { OutboxRow } from "../outbox/outbox.ts";
import type { RoutingParts } from "../routing/layer.ts";
import type { Assessment } from "./policy.ts";
import type { Prompt } from "./prompt-table.ts";
import { promptButtons, promptPassages } from "./prompt-text.ts";
import { oneLine, type PromptView, promptTitle, viewOf } from "./prompt-view.ts";

const MAX_ASKERS_NAMED = 3;

export type MessageUses = Pick<RoutingParts, "lifecycle" | "outbox" | "registry" | "away">;

/** What chats are sent about a prompt: a copy for each approver, news of it, and a word for whoever waits on it. */
export class PromptMessages {
  constructor(private readonly uses: MessageUses) {
    // The platform may have refused something in the call's text, and may take a plain line.
    uses.outbox.onFailure.add((tx, { kind, chat, prompt }) => {
      const text = "A permission prompt could not be sent here. Send /prompts to see it.";
      if (kind === "prompt" && prompt !== null) uses.outbox.notify(tx, chat, text, { prompt });
    });
  }

  /** Each one's direct chat: the thread in which they are talking to this session, if there is one. */
  chatsOf(approvers: readonly Person[], session: string): string[] {
    const talking = this.uses.lifecycle.events.heldBy(session, 100).flatMap(({ chat }) => chat ?? []);
    const direct = approvers.map(({ source, id }) => directChatId(source, id));
    return direct.map((chat) => talking.findLast((open) => open.startsWith(`${chat}/`)) ?? chat);
  }

  /** Gives each entitled approver one copy, and takes back what anyone else could still fetch or be sent. */
  offer(tx: Tx, prompt: Prompt, assessment: Assessment): void {
    const { registry, away, outbox } = this.uses;
    const { entitled } = assessment;
    const rows = outbox.about(prompt.id);
    for (const row of rows) {
      const [maySee, canFetch] = [belongsTo(row.chat, entitled), isMailbox(row.chat)];
      if (!maySee && (row.state === "pending" || (canFetch && row.state === "sent"))) outbox.mark(tx, row, "cancelled");
      if (maySee && row.state === "cancelled") outbox.mark(tx, row, "pending");
    }

    const lacking = entitled.filter((approver) => !rows.some(({ chat }) => belongsTo(chat, [approver])));
    if (lacking.length === 0) return;
    const view = viewOf(prompt, assessment);
    const body = {
      passages: promptPassages(view),
      buttons: promptButtons(view),
      files: prompt.card?.files,
      from: registry.get(prompt.session)?.ref,
      silent: prompt.fromTerminal && !away.isOn,
    };
    for (const chat of this.chatsOf(lacking, prompt.session))
      outbox.post(tx, { key: `prompt ${prompt.id} ${chat}`, chat, kind: "prompt", prompt: prompt.id, body });
  }

  /** It is a message of its own, because editing a copy would remove its buttons. */
  announce(tx: Tx, prompt: Prompt, news: string, to: readonly Person[]): void {
    for (const { chat } of this.#copies(prompt.id))
      if (belongsTo(chat, to))
        this.uses.outbox.notify(tx, chat, `${promptTitle(prompt)}: ${news}`, { prompt: prompt.id });
  }

  /** Every copy that went out shows the outcome, and whatever did not go out is withdrawn. */
  close(tx: Tx, view: PromptView): void {
    const { outbox } = this.uses;
    const passages: Passage[] = [{ text: `${view.title}: ${view.outcome}` }];
    for (const row of outbox.about(view.id)) if (row.state === "pending") outbox.mark(tx, row, "cancelled");
    for (const { key, chat } of this.#copies(view.id)) {
      const body = { passages, replaces: key, inPlace: promptPassages(view) };
      outbox.post(tx, { key: `closing ${key}`, chat, kind: "closing", prompt: view.id, body });
    }
  }

  /** The events that the session is working on. `named` are those that its hooks saw, which may be settled by now. */
  eventsBehind(session: string, named: readonly string[] = []): EventRow[] {
    const { lifecycle, registry } = this.uses;
    if (named.length > 0) return lifecycle.events.findAll(named).filter((event) => event.session === session);
    const held = lifecycle.events.heldBy(session, 100);
    const seen = held.filter(({ state }) => state === "seen");
    return seen.length > 0 || registry.get(session)?.driver?.reportsReading ? seen : held;
  }

  /** A person is named without their words, which other approvers have no right to read. */
  nameAskers(events: readonly EventRow[]): string[] {
    const table = this.uses.lifecycle.events;
    const names = events.slice(-20).map((event) => {
      const user = event.chat && table.content(event)?.meta.user;
      return oneLine(user ? `${user} on ${event.source}` : `${event.source}, ${quoteLine(table, event)}`);
    });
    const distinct = [...new Set(names)];
    return distinct.length > MAX_ASKERS_NAMED ? [...distinct.slice(-MAX_ASKERS_NAMED), "others"] : distinct;
  }

  /** Tells the senders who get no copy that their message waits: once for each message, and without the input. */
  tellAskers(tx: Tx, { sessionName }: Prompt, events: readonly EventRow[], entitled: readonly Person[]): void {
    const from = entitled.length > 0 ? "from an approver" : "at the terminal";
    const text = `Session ${sessionName} is working on your message, and awaits approval ${from}.`;
    for (const [chat, id] of new Map(events.map(({ chat, id }) => [chat, id])))
      if (chat && !belongsTo(chat, entitled)) this.uses.outbox.notify(tx, chat, text, { key: `awaits approval ${id}` });
  }

  #copies(prompt: number): OutboxRow[] {
    return this.uses.outbox.about(prompt).filter(({ kind }) => kind === "prompt");
  }
}

function belongsTo(chat: string, people: readonly Person[]): boolean {
  return people.some(({ source, id }) => isWithin(chat, directChatId(source, id)));
}
