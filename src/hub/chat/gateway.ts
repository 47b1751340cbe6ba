import { describeSize, messageOf, Refusal, tooLarge } from "../../base/index.ts";
import { excerpt } from "../../protocol/event.ts";
import type { IncomingMessage, Receipt } from "../../sources/source.ts";
import { chatId } from "../access/index.ts";
import type { Tx } from "../db/index.ts";
import { repositoryAddress } from "../events/accept.ts";
import { isOurMetaKey } from "../events/index.ts";
import type { WorkParts } from "../faults/layer.ts";
import type { RunningSource } from "../sources/running-source.ts";
import { afterEdit, attachmentMeta, likeness, needsFetching } from "./attachments.ts";
import type { Answer } from "./commands.ts";
import { type ContextUses, MessageContext } from "./context.ts";
import type { FileFetcher } from "./file-fetcher.ts";
import type { Admitted, Intake } from "./intake.ts";
import type { Strangers } from "./strangers.ts";

const DROPPED: Receipt = { state: "dropped" };

interface Uses extends ContextUses, Pick<WorkParts, "db" | "knownKeys" | "acceptor" | "outbox" | "verdicts"> {
  intake: Intake;
  strangers: Strangers;
  fetcher: FileFetcher;
}

/** The one way in for every chat platform: the gate, and what is kept of a message. */
export class Gateway {
  readonly #context: MessageContext;

  constructor(private readonly uses: Uses) {
    this.#context = new MessageContext(uses);
  }

  /** Rejects only if the message cannot be stored now, and so should be offered again. */
  async accept(running: RunningSource, message: IncomingMessage): Promise<Receipt> {
    const { access, acceptor, history, intake, strangers } = this.uses;
    const { name: source } = running;
    const { sender, group, thread, text, to } = message;
    const chat = chatId(source, { kind: group ? "group" : "person", id: group ?? sender.id, thread });
    const name = sender.name && excerpt(sender.name.replace(/\p{C}/gu, ""), 64);
    if (!access.admits(chat, sender.id)) return strangers.turnAway(running, message, name).then(() => DROPPED);

    const key = [chat, message.id, message.revision].join(" ");
    const duplicate = acceptor.findDuplicate(source, [{ key }]);
    if (duplicate) return duplicate;
    const original = message.revision === undefined ? undefined : history.find(chat, message.id);
    const admitted = {
      speaker: { source, id: sender.id, name, forgeable: message.forgeable, isInGroup: Boolean(group) },
      chat,
      text,
      to,
      files: afterEdit(original?.attachments ?? [], message.attachments).map(({ kind }) => kind),
      isOnlyForClaude: message.forwarded || message.historyOnly || access.hasOwnGate(chat),
    };
    try {
      const answer = await intake.intercept(admitted);
      if (answer) return await this.#answer(admitted, message, key, answer);
      return await this.#store(running, admitted, message, key);
    } catch (error) {
      if (!(error instanceof Refusal) || error.kind === "unavailable") throw error;
      return this.#answer(admitted, message, key, error.message);
    }
  }

  async press({ name: source }: RunningSource, id: string, data: string): Promise<string> {
    const name = this.uses.access.find(source, id)?.name ?? undefined;
    return this.uses.verdicts.pressed({ source, id, name }, data).catch(messageOf);
  }

  /** The gate is checked again, since its sender may have been removed while a file or a slow answer was awaited. */
  #write({ chat, speaker }: Admitted, job: (tx: Tx) => Receipt): Promise<Receipt> {
    return this.uses.db.write((tx) => (this.uses.access.admits(chat, speaker.id) ? job(tx) : DROPPED));
  }

  #answer(admitted: Admitted, message: IncomingMessage, key: string, answer: Answer): Promise<Receipt> {
    const { speaker, chat, text } = admitted;
    const { knownKeys, history, outbox, settings } = this.uses;
    return this.#write(admitted, (tx) => {
      knownKeys.add(tx, speaker.source, key, null, settings.keepMs);
      history.save(tx, chat, message.id, speaker.id, { text: excerpt(text, 500), byHub: true });
      if (typeof answer === "string") outbox.notify(tx, chat, answer);
      else outbox.post(tx, { chat, kind: "notice", body: answer });
      return { state: "answered" };
    });
  }

  async #store(running: RunningSource, admitted: Admitted, message: IncomingMessage, key: string): Promise<Receipt> {
    const { db, history, settings, fetcher, intake } = this.uses;
    const { chat, speaker } = admitted;
    const { id, text, revision } = message;
    const original = revision === undefined ? undefined : history.find(chat, id);
    const stored = original?.attachments ?? [];
    const named = afterEdit(stored, message.attachments);
    // Platforms also report changes that do not show.
    if (original?.text === text && stored.map(likeness).join() === named.map(likeness).join()) return DROPPED;
    const { messageBytes } = settings.config.limits;
    if (Buffer.byteLength(text) > messageBytes)
      throw tooLarge(`That is over ${describeSize(messageBytes)}. Send it as a file.`);
    if (!text.trim() && named.length === 0) return DROPPED;
    // An edit need not repeat what the message quotes.
    const quote = message.quote ?? (original?.replyTo === undefined ? undefined : { id: original.replyTo });
    const remembered = {
      text,
      name: speaker.name,
      replyTo: quote?.id,
      edited: revision !== undefined,
      sentAt: original?.sentAt ?? message.sentAt,
    };
    const whole = { ...message, quote };
    const isForClaude =
      original?.eventId || intake.hasLeadingCommand(admitted) || this.#context.isAddressed(running, chat, whole);
    if (message.historyOnly || !isForClaude) {
      await db.write((tx) => history.save(tx, chat, id, speaker.id, { ...remembered, attachments: named }));
      return DROPPED;
    }

    const attachments = await fetcher.keepUploads(running, named);
    return this.#write(admitted, (tx) => {
      const isQuoteRepeated = quote && quote.id === message.thread && history.find(chat, quote.id) !== undefined;
      const context = this.#context.describe(tx, chat, whole);
      const files = attachments.length > 0 && { attachments };
      const seq = history.save(tx, chat, id, speaker.id, { ...remembered, ...files });
      const fetching = attachments.some(needsFetching) || undefined;
      const receipt = intake.store(tx, admitted, {
        hasCommandRun: Boolean(original?.eventId && intake.hasLeadingCommand({ ...admitted, text: original.text })),
        isQuoteRepeated,
        messageId: id,
        sentAt: message.sentAt,
        keys: [{ key }],
        code: message.code,
        // An edit replaces the original, if that is still waiting.
        supersedes: `message ${seq}`,
        address: {
          ...repositoryAddress(message.repository, message.branch),
          quoted: this.#context.sessionOf(chat, whole, original),
          fetching,
        },
        meta: {
          ...Object.fromEntries(Object.entries(message.meta ?? {}).filter(([name]) => !isOurMetaKey(name))),
          edited: revision && true,
          forwarded: message.forwarded || undefined,
          forwarded_from: message.forwardedFrom && excerpt(message.forwardedFrom, 200),
          ...context,
          ...attachmentMeta(seq, attachments),
        },
      });
      history.save(tx, chat, id, speaker.id, { eventId: receipt.id });
      if (fetching) tx.afterCommit(() => fetcher.fetchFor(chat));
      return receipt;
    });
  }
}
