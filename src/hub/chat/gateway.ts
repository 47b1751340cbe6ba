import { messageOf, Refusal } from "../../base/errors.ts";
import { describeSize } from "../../base/units.ts";
import { excerpt } from "../../protocol/event.ts";
import type { IncomingMessage, Receipt } from "../../sources/source.ts";
import type { Access } from "../access/access.ts";
import type { Verdicts } from "../approvals/verdicts.ts";
import { chatId, directChatId, parseChatId } from "../chat-id.ts";
import type { Core } from "../core.ts";
import { findDuplicate, keepPeriod } from "../delivery/inbox.ts";
import { notify, post } from "../post.ts";
import type { Hosted } from "../sources/hosted.ts";
import type { Message } from "../store/history.ts";
import { afterEdit, attachmentMeta, likeness, prepare } from "./attachments.ts";
import type { Admitted, Intake } from "./intake.ts";

const DROPPED: Receipt = { state: "dropped" };
const PAIRING_ANSWERS = 2;
const QUOTE_BYTES = 500;

/** The one way in for every chat platform: the gate, pairing, and what is kept of a message. */
export class Gateway {
  constructor(
    private readonly core: Core,
    private readonly access: Access,
    private readonly intake: Intake,
    private readonly verdicts: Verdicts,
  ) {}

  /** Rejects only if the message cannot be stored now, and so should be offered again. */
  async accept(hosted: Hosted, message: IncomingMessage): Promise<Receipt> {
    const { name: source } = hosted;
    const { sender, group, thread, text } = message;
    const chat = chatId(source, { kind: group ? "group" : "person", id: group ?? sender.id, thread });
    const name = sender.name && excerpt(sender.name.replace(/\p{C}/gu, ""), 64);
    if (!this.access.admits(chat, sender.id)) return this.#turnAway(hosted, message, name);

    const key = [chat, message.id, message.revision].join(" ");
    const duplicate = findDuplicate(this.core, source, [{ key }]);
    if (duplicate) return duplicate;
    const admitted = { speaker: { source, id: sender.id, name, forgeable: message.forgeable }, chat, text };
    try {
      const answer =
        message.attachments?.length || message.forwarded ? undefined : await this.intake.intercept(admitted);
      return await (answer
        ? this.#answer(admitted, message, key, answer)
        : this.#store(hosted, admitted, message, key));
    } catch (error) {
      if (!(error instanceof Refusal) || error.kind === "unavailable") throw error;
      return this.#answer(admitted, message, key, error.message);
    }
  }

  async press({ name: source }: Hosted, id: string, data: string): Promise<string> {
    const name =
      this.core.people.all().find((person) => person.source === source && person.id === id)?.name ?? undefined;
    return this.verdicts.pressed({ source, id, name }, data).catch(messageOf);
  }

  async #turnAway(
    { name: source, source: platform }: Hosted,
    { sender, group }: IncomingMessage,
    name?: string,
  ): Promise<Receipt> {
    const policy = this.access.policyOf(source);
    const where = group ? `in the group ${group}, where they have no access` : "directly, and has no access";
    this.core.audit.addStranger(
      `${source}:${sender.id}`,
      `${name ?? "Someone"} wrote ${where}${policy === "disabled" ? " (the source is disabled)" : ""}.`,
    );
    if (group || sender.isBot || policy !== "pairing" || platform?.pairing === false) return DROPPED;

    await this.core.db.write(() => {
      const pairing = this.core.pairings.ask(source, sender.id, name ?? null);
      this.core.db.afterCommit(() => this.core.signals.emit("access"));
      if (!pairing || pairing.asked > PAIRING_ANSWERS) return;
      const passages = [
        { text: "To be let in, have the owner of this bot run this within the hour:" },
        { code: `switchboard pair ${pairing.code}` },
      ];
      post(this.core, {
        key: `pair ${pairing.code} ${pairing.expiresAt} ${pairing.asked}`,
        chat: directChatId(source, sender.id),
        kind: "pairing",
        body: { passages },
      });
    });
    return DROPPED;
  }

  #answer({ speaker, chat, text }: Admitted, message: IncomingMessage, key: string, answer: string): Promise<Receipt> {
    return this.core.db.write(() => {
      this.core.knownKeys.add(speaker.source, key, null, keepPeriod(this.core));
      this.core.history.save(chat, message.id, speaker.id, { text: excerpt(text, QUOTE_BYTES), byHub: true });
      notify(this.core, chat, answer);
      return { state: "answered" };
    });
  }

  async #store(hosted: Hosted, admitted: Admitted, message: IncomingMessage, key: string): Promise<Receipt> {
    const { core } = this;
    const { chat, speaker } = admitted;
    const { id, text, revision } = message;
    const original = revision === undefined ? undefined : core.history.find(chat, id);
    const stored = original?.attachments ?? [];
    const attachments = afterEdit(stored, message.attachments);
    // Platforms also report changes that do not show.
    if (original?.text === text && stored.map(likeness).join() === attachments.map(likeness).join()) return DROPPED;
    const { messageBytes } = core.settings.config.limits;
    if (Buffer.byteLength(text) > messageBytes)
      throw new Refusal("too-large", `That is over ${describeSize(messageBytes)}. Send it as a file.`);
    if (!text.trim() && attachments.length === 0) return DROPPED;
    const remembered = { text, name: speaker.name, replyTo: message.quote?.id, edited: revision !== undefined };
    if (!this.#isAddressed(hosted, message, chat)) {
      await core.db.write(() => core.history.save(chat, id, speaker.id, { ...remembered, attachments }));
      return DROPPED;
    }

    const { kept, notes } = await prepare(core, hosted, attachments);
    const content =
      [text, ...notes].filter((part) => part.trim()).join("\n") ||
      `(${attachments.map(({ kind }) => kind).join(", ")})`;
    return core.db.write(() => {
      const seq = core.history.save(chat, id, speaker.id, {
        ...remembered,
        ...(kept.length > 0 && { attachments: kept }),
      });
      const quoted = message.quote && this.#findQuoted(chat, message.quote.id);
      const receipt = this.intake.store(
        { ...admitted, text: content },
        {
          messageId: id,
          sentAt: message.sentAt,
          keys: [{ key }],
          // An edit replaces the original, if that is still waiting.
          supersedes: `message ${seq}`,
          to: message.to,
          quoted: quoted?.from,
          meta: {
            edited: revision && true,
            forwarded: message.forwarded || undefined,
            ...this.#quoteMeta(chat, message),
            ...attachmentMeta(seq, kept),
          },
        },
      );
      core.history.save(chat, id, speaker.id, { eventId: receipt.id });
      return receipt;
    });
  }

  #isAddressed(
    { name, chatOptions }: Hosted,
    { group, mentioned, text, quote }: IncomingMessage,
    chat: string,
  ): boolean {
    if (!group || mentioned || !this.core.groups.find(name, group)?.requireMention) return true;
    if (quote && this.core.history.find(chat, quote.id)?.sender === null) return true;
    return chatOptions.mentionPatterns?.some((pattern) => new RegExp(pattern, "i").test(text)) ?? false;
  }

  /** The message that a thread hangs from lies outside the thread. */
  #findQuoted(chat: string, id: string): Message | undefined {
    const { source, place } = parseChatId(chat);
    return (
      this.core.history.find(chat, id) ?? this.core.history.find(chatId(source, { ...place, thread: undefined }), id)
    );
  }

  #quoteMeta(chat: string, { quote }: IncomingMessage): Record<string, string> {
    if (!quote) return {};
    const known = this.#findQuoted(chat, quote.id);
    if (known?.byHub) return { reply_to: quote.id, reply_to_text: "(a prompt or notice from Switchboard)" };
    const author = known ? known.sender : quote.senderId;
    const readable = author === null || (author !== undefined && this.access.admits(chat, author));
    const text = readable
      ? excerpt(this.core.settings.maskOurs(quote.text || known?.text || ""), QUOTE_BYTES)
      : "(withheld: its author is not admitted)";
    return { reply_to: quote.id, reply_to_text: text };
  }
}

/** A new bot's message 1 is not the old bot's, and must not pass for a repeat of it. */
export function useAccount({ db, kept, knownKeys, history }: Core, source: string, id: string): Promise<void> {
  return db.write(() => {
    const before = kept.get(":account", source);
    if (before === id) return;
    kept.set(":account", source, id);
    if (before === undefined) return;
    knownKeys.forget(source);
    history.forget(source);
  });
}
