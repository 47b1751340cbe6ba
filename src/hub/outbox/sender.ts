import { createHash, randomUUID } from "node:crypto";
import { setMaxListeners } from "node:events";
import { existsSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import { DAY, MINUTE, messageOf, SECOND, succeeds, withDeadline } from "../../base/index.ts";
import { type Source, SourceError } from "../../sources/source.ts";
import type { Part } from "../../text/split.ts";
import { isMailbox, parseChatId } from "../access/index.ts";
import type { Tx } from "../db/index.ts";
import type { StoredFile } from "../home/file-folder.ts";
import { nextStepOf, pauseAfter } from "../sources/running-source.ts";
import type { MessageParts } from "./layer.ts";
import type { OutboxRow } from "./outbox.ts";
import { partsFor, withPlainFallback } from "./parts.ts";

const GIVE_UP_MS = 7 * DAY;
/** For an error that shows a fault in the source's code, which waiting will not mend. */
const TRIES_AFTER_A_BUG = 5;
const BUGS = [TypeError, RangeError, ReferenceError, SyntaxError];

type Uses = Pick<
  MessageParts,
  "db" | "settings" | "log" | "now" | "outbox" | "history" | "sources" | "access" | "formerHolders"
>;

/** What goes out as one message on the platform. */
type Piece = Part | StoredFile;

/** Sends the outbox to chat platforms: in order within a chat, and with no chat waiting on another. */
export class OutboxSender {
  readonly #draining = new Map<string, Promise<void>>();
  readonly #stopping = new AbortController();

  constructor(private readonly uses: Uses) {
    setMaxListeners(0, this.#stopping.signal);
  }

  /** Takes up what an earlier hub left unsent, and whatever is posted from now on. */
  start(): void {
    this.uses.outbox.changes.listen((chat) => this.#start(chat));
    for (const { chat } of this.uses.outbox.pendingChats()) this.#start(chat);
  }

  /** Lets a part that is on its way be recorded, so that a restart does not send it twice. */
  async stop(): Promise<void> {
    this.#stopping.abort();
    await Promise.race([Promise.all(this.#draining.values()), delay(3 * SECOND)]);
  }

  /** One try, with nothing stored. It is for saying that nothing can be stored. */
  sendUnstored(chat: string, text: string): void {
    const { source: name, place } = parseChatId(chat);
    const source = this.uses.sources.get(name)?.source;
    const message = { place, text, plain: true, nonce: randomUUID().slice(0, 23) };
    withDeadline(MINUTE, async (signal) => source?.send?.({ ...message, signal })).catch(this.uses.log.warn);
  }

  #start(chat: string): void {
    if (this.#draining.has(chat) || isMailbox(chat)) return;
    const drained = Promise.resolve().then(() => this.#drain(chat));
    this.#draining.set(chat, drained);
  }

  async #drain(chat: string): Promise<void> {
    const { signal } = this.#stopping;
    const { outbox, settings, log, now } = this.uses;
    for (let failures = 0; !signal.aborted; ) {
      const [row] = outbox.pending(chat, 1);
      if (!row) break;
      try {
        const state = await this.#deliver(row);
        if (state) await this.#record((tx) => outbox.mark(tx, row, state));
        failures = 0;
      } catch (error) {
        const failure = settings.maskOurs(messageOf(error));
        const givesUp = isHopeless(error, ++failures) || now() - row.createdAt > GIVE_UP_MS;
        // After the first few, a line for every thirtieth try is one about every half hour.
        if (failure !== row.error || givesUp || failures % 30 === 0)
          log.warn(error, { chat, next: givesUp ? "gave up" : "retries" });
        const state = givesUp ? "failed" : "pending";
        await this.#record((tx) => this.#isPending(row) && outbox.mark(tx, row, state, failure));
        if (givesUp) failures = 0;
        else await delay(pauseAfter(error, failures - 1), undefined, { signal }).catch(() => {});
      }
    }
    this.#draining.delete(chat);
  }

  /** Resolves with the message's new state, or with none if the hub is stopping or the message was withdrawn. */
  async #deliver(row: OutboxRow): Promise<"sent" | "cancelled" | undefined> {
    const { sources, outbox, access, formerHolders } = this.uses;
    const { source: name } = parseChatId(row.chat);
    const running = sources.get(name);
    await running?.loaded;
    const source = running?.source;
    this.#checkAllowed(row);
    if (!source) throw new Error(running?.fault ?? `${name} is not running.`);
    if (!source.send) throw new SourceError(`${name} cannot send.`, "give-up");
    if (row.kind !== "reply" && !outbox.takesNotices(row.chat)) return "cancelled";
    if (formerHolders.areAnsweredBy(row.id)) return "cancelled";
    if (row.body.replaces && (await this.#replaceInPlace(row, row.body.replaces, source))) return "sent";

    const { passages, files = [], named, from } = row.body;
    // The name is for choosing a session, which nobody behind a source's own gate can do.
    const isNamed = named && row.kind === "reply" && !access.hasOwnGate(row.chat);
    const label = isNamed && from ? [{ text: `[${from.name}]` }] : [];
    const parts = await partsFor(source, [...label, ...passages]);
    // The hub's own files only add to its words, so a platform that takes none goes without.
    const pieces = [...parts, ...(row.kind === "reply" || source.limits?.fileBytes ? files : [])];
    const sent = [...row.sent];
    for (const piece of pieces.slice(sent.length)) {
      if (this.#stopping.signal.aborted || !this.#isPending(row)) return undefined;
      this.#checkAllowed(row);
      const id = await this.#send(row, source, piece, sent.length, sent.length === parts.length - 1);
      sent.push(id ?? null);
      const historyId = id ?? `sent-${row.id}-${sent.length}`;
      const isLabelled = label.length > 0 && sent.length === 1;
      await this.#record((tx) => {
        outbox.setSent(tx, row.id, sent);
        this.#remember(tx, row, historyId, piece, source, isLabelled);
      });
    }
    return "sent";
  }

  #send(row: OutboxRow, source: Source, piece: Piece, index: number, isLastText: boolean): Promise<string | undefined> {
    const file = "path" in piece ? piece : undefined;
    if (file && !existsSync(file.path)) throw new SourceError(`The copy of ${file.name} is gone.`, "give-up");
    const message = {
      place: parseChatId(row.chat).place,
      nonce: createHash("sha256").update(`${row.key} ${row.createdAt} ${index}`).digest("hex").slice(0, 24),
      replyTo: index === 0 ? row.body.replyTo : undefined,
      // Last, so that nobody approves before the whole preview has arrived.
      buttons: isLastText && source.buttons ? row.body.buttons : undefined,
      silent: row.body.silent,
      file,
    };
    return withPlainFallback("path" in piece ? { text: "", plain: "" } : piece, async (text, plain, signal) =>
      source.send?.({ ...message, text, plain, signal }),
    );
  }

  #remember(tx: Tx, row: OutboxRow, id: string, piece: Piece, source: Source, isLabelled = false): void {
    const { key, chat, kind, body, prompt } = row;
    // The row is gone if its reader was removed while it was on its way.
    if (kind === "pairing" || !this.uses.outbox.find(key)) return;
    const content =
      "path" in piece
        ? { text: "", attachments: [{ id, kind: "document", ...piece }] }
        : { text: source.markup === "markdown" ? piece.text : piece.plain, isLabelled };
    this.uses.history.save(tx, chat, id, null, {
      ...content,
      from: body.from,
      byHub: kind !== "reply",
      isReport: kind === "report" || undefined,
      replyTo: body.replyTo,
      prompt: prompt ?? undefined,
    });
  }

  /** Rewrites the last part of the earlier message. False if a message of its own must say it instead. */
  async #replaceInPlace({ chat, body }: OutboxRow, key: string, source: Source): Promise<boolean> {
    const earlier = this.uses.outbox.find(key);
    if (!earlier?.sent.length) return true;
    const id = earlier.sent.at(-1);
    if (!id || !source.edit) return earlier.kind === "progress";
    const parts = await partsFor(source, body.inPlace ?? body.passages);
    const part = parts.length === earlier.sent.length ? parts.at(-1) : (await partsFor(source, body.passages))[0];
    if (!part) return false;
    await withPlainFallback(part, async (text, plain) => source.edit?.(parseChatId(chat).place, id, text, plain));
    await this.#record((tx) => this.#remember(tx, earlier, id, part, source));
    return true;
  }

  #checkAllowed({ kind, chat }: OutboxRow): void {
    const { access, settings } = this.uses;
    const allowed = kind === "prompt" || kind === "closing" ? access.isApproverChat(chat) : access.admitsChat(chat);
    if (allowed || kind === "pairing") return;
    const { source } = parseChatId(chat);
    // Not a reason to give up: the config may be broken, or in the middle of an edit.
    if (!settings.sourceEntry(source)) throw new Error(`The config has no source named ${source}.`);
    throw new SourceError("This chat no longer has access.", "give-up");
  }

  #isPending({ key }: OutboxRow): boolean {
    return this.uses.outbox.find(key)?.state === "pending";
  }

  /** Waits out a full disk here, since going round again would send the part twice. */
  async #record(job: (tx: Tx) => unknown): Promise<void> {
    const isStored = (): Promise<boolean> => succeeds(this.uses.db.write((tx) => void job(tx)));
    while (!(await isStored()) && !this.#stopping.signal.aborted) await delay(SECOND);
  }
}

function isHopeless(error: unknown, failures: number): boolean {
  const next = nextStepOf(error);
  // fetch reports a network fault as a TypeError, with the fault as its cause.
  const isBug = BUGS.some((kind) => error instanceof kind && !error.cause);
  return next === "give-up" || next === "as-plain" || (isBug && failures >= TRIES_AFTER_A_BUG);
}
