import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import { promisify } from "node:util";
import { describeSize, MINUTE, messageOf, SECOND, tooLarge, unavailable, within } from "../../base/index.ts";
import type { EventRow, Tally } from "../events/index.ts";
import { keepBytes } from "../home/file-folder.ts";
import type { KeptAttachment } from "../outbox/history.ts";
import type { MessageParts } from "../outbox/layer.ts";
import type { RunningSource } from "../sources/running-source.ts";
import { attachmentMeta, fileNameOf, needsFetching } from "./attachments.ts";

/** Each download is held in memory, and each transcription is a process. */
const CHATS_AT_ONCE = 3;

type Uses = Pick<MessageParts, "db" | "home" | "settings" | "log" | "lifecycle" | "history" | "sources">;

/**
 * Fetches pictures and voice after their message is stored, so that a slow file holds up only its own chat.
 * The event waits meanwhile, and a restart takes up where this left off.
 */
export class FileFetcher {
  readonly #busy = new Set<string>();

  constructor(private readonly uses: Uses) {}

  /** Starts on whatever is waiting. */
  resume(): void {
    for (const { address } of this.uses.lifecycle.tallies.in("queued"))
      if (address.fetching && address.chat) this.fetchFor(address.chat);
  }

  fetchFor(chat: string): void {
    const { lifecycle, log } = this.uses;
    const isFetching = ({ state, address }: Tally): boolean => state === "queued" && Boolean(address.fetching);
    const [event] = lifecycle.events.oldestIn([...lifecycle.tallies.inChat(chat)].filter(isFetching), 1);
    if (!event || this.#busy.has(chat) || this.#busy.size >= CHATS_AT_ONCE) return;
    this.#busy.add(chat);
    void this.#complete(chat, event)
      .catch((error: unknown) => {
        log.warn(error, { chat });
        return delay(2 * SECOND, undefined, { ref: false });
      })
      .then(() => {
        this.#busy.delete(chat);
        this.resume();
      });
  }

  /** An upload exists only while its request does, so it is kept before the message is stored. */
  keepUploads(running: RunningSource, attachments: KeptAttachment[]): Promise<KeptAttachment[]> {
    const keep = async (each: KeptAttachment): Promise<KeptAttachment> =>
      each.kind === "upload" ? { ...each, path: await this.download(running, each).catch(() => undefined) } : each;
    return Promise.all(attachments.map(keep));
  }

  /** Resolves with the file's path in the hub's folder. One that is already there is not fetched again. */
  async download(running: RunningSource | undefined, attachment: KeptAttachment): Promise<string> {
    if (attachment.path && existsSync(attachment.path)) return attachment.path;
    const { uploadBytes } = this.uses.settings.config.limits;
    const checkSize = (size = 0): void => {
      if (size > uploadBytes)
        throw tooLarge(`It is over ${describeSize(uploadBytes)}, which limits.uploadBytes allows.`);
    };
    await running?.loaded;
    if (!running?.source?.download) throw unavailable(`${running?.name ?? "Its source"} cannot download files now.`);
    checkSize(attachment.size);
    const bytes = await within(2 * MINUTE, running.source.download(attachment));
    checkSize(bytes.length);
    return (await keepBytes(this.uses.home, fileNameOf(attachment), bytes)).path;
  }

  /** What fails becomes a note, since the message must still get through. */
  async #complete(chat: string, { id, source, messageId }: EventRow): Promise<void> {
    const { db, lifecycle, history, settings, sources } = this.uses;
    const running = sources.get(source);
    const message = history.find(chat, messageId ?? "");
    const attachments = message?.attachments ?? [];
    const notes: string[] = [];
    for (const attachment of attachments.filter(needsFetching)) {
      try {
        attachment.path = await this.download(running, attachment);
        if (attachment.kind === "voice") notes.push(await this.#transcribe(running, attachment.path));
      } catch (error) {
        const why = messageOf(error);
        notes.push(`(The ${attachment.kind} could not be fetched: ${why} download_attachment tries again.)`);
      }
    }
    await db.write((tx) => {
      let event = lifecycle.events.find(id);
      if (event?.state !== "queued") return;
      const stored = lifecycle.events.content(event);
      if (message && stored) {
        history.save(tx, chat, message.id, message.sender, { attachments });
        const fullText = lifecycle.events.fullText(event) ?? stored.content;
        // With no words of its own, the message held only a placeholder such as "(voice)".
        const start = message.text.trim() ? `${fullText}\n` : fullText.slice(0, stored.textAt ?? 0);
        const content = notes.length > 0 ? start + settings.maskOurs(notes.join("\n")) : fullText;
        const meta = { ...stored.meta, ...attachmentMeta(message.seq, attachments) };
        event = lifecycle.rewrite(tx, event, { ...stored, content, meta });
      }
      lifecycle.apply(tx, [event], { type: "requeue", readdress: { fetching: undefined } });
    });
  }

  async #transcribe(running: RunningSource | undefined, path: string): Promise<string> {
    const [command, ...args] = running?.chatOptions.transcribe ?? [];
    if (!command) return '(A voice message, with no transcript: this source has no "transcribe" command.)';
    const filled = args.some((arg) => arg.includes("{file}"))
      ? args.map((arg) => arg.replaceAll("{file}", () => path))
      : [...args, path];
    try {
      const { stdout } = await promisify(execFile)(command, filled, { timeout: 2 * MINUTE, killSignal: "SIGKILL" });
      return `(Voice transcript) ${stdout.trim()}`;
    } catch (error) {
      this.uses.log.warn(messageOf(error), { source: running?.name ?? "" });
      return "(A voice message. The transcribe command failed; the hub's log says why.)";
    }
  }
}
