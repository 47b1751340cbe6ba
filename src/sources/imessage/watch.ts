import { setTimeout as delay } from "node:timers/promises";
import * as z from "zod";
import { DAY, HOUR, SECOND } from "../../base/index.ts";
import type { IncomingMessage, SourceContext } from "../source.ts";
import type { ChatDb, Row } from "./chat-db.ts";
import { awaitsFiles } from "./content.ts";

const POLL_MS = SECOND / 2;
/** How long later rows wait for an unfinished one. */
const FINISH_WAIT_MS = 3 * SECOND;
const MAX_UNFINISHED = 100;
/** iCloud adds old messages as new rows. One that is this much older than the newest so far is such a copy. */
const OLD_MS = 7 * DAY;

/** What is saved, each under its own key. */
const progressSchema = z.object({
  /** The last row that was handled. */
  row: z.number(),
  /** The date of the newest message, to within an hour. */
  newest: z.number(),
  /** The edits that were handled, among the rows that can still be edited. */
  edits: z.array(z.string()),
  /** Rows that were still unfinished when their wait ended. */
  unfinished: z.array(z.object({ rowId: z.number(), wasOffered: z.boolean() })),
});
type Progress = z.output<typeof progressSchema>;

/** Messages writes a row first, and ties it to its chat and its files later. */
const isUnfinished = (row: Row): boolean => !row.fromMe && (row.chat === null || awaitsFiles(row));
const editOf = ({ rowId, editedAt }: Row): string => `${rowId}-${editedAt}`;

/** Follows the database, and gives the hub each new row and each edit. */
export class Watcher {
  readonly #progress: Progress;
  /** The rows up to `row` were there when a wait began, so they all share its end. */
  #wait = { row: 0, end: 0 };

  constructor(
    private readonly db: ChatDb,
    private readonly context: SourceContext,
    private readonly read: (row: Row) => IncomingMessage | undefined,
  ) {
    const { shape } = progressSchema;
    // A row past the end means that Messages has rebuilt its database.
    const row = Math.min(shape.row.catch(Infinity).parse(context.load("row")), db.lastRowId());
    this.#progress = {
      row,
      newest: shape.newest.catch(Date.now()).parse(context.load("newest")),
      edits: shape.edits.catch(() => db.editedUpTo(row).map(editOf)).parse(context.load("edits")),
      unfinished: shape.unfinished.catch([]).parse(context.load("unfinished")),
    };
  }

  /** Saves where reading begins. At the first start, what is already there is never read. */
  async start(): Promise<void> {
    for (const key of ["row", "newest", "edits"] as const) await this.#save(key, this.#progress[key]);
  }

  async follow(signal: AbortSignal): Promise<never> {
    for (;;) {
      await this.#readUnfinished();
      const mayBeMore = await this.#readNew();
      await this.#readEdits();
      await delay(mayBeMore ? 0 : POLL_MS, undefined, { signal });
    }
  }

  async #readNew(): Promise<boolean> {
    const rows = this.db.after(this.#progress.row);
    for (const row of rows) {
      if (isUnfinished(row) && this.#waitsFor(row)) return false;
      await this.#offer(row);
      if (isUnfinished(row) && !this.#isOld(row)) await this.#updateUnfinished(row);
      await this.#save("row", row.rowId);
      const at = Math.min(row.at ?? 0, Date.now());
      if (at > this.#progress.newest + HOUR) await this.#save("newest", at);
    }
    return rows.length > 0;
  }

  /** A row is offered when it gets its chat. Files that come after that arrive as an edit. */
  async #readUnfinished(): Promise<void> {
    const { unfinished } = this.#progress;
    for (const row of this.db.withIds(unfinished.map(({ rowId }) => rowId))) {
      const wasOffered = unfinished.some((each) => each.rowId === row.rowId && each.wasOffered);
      if (wasOffered ? isUnfinished(row) : row.chat === null) continue;
      await this.#offer(row, wasOffered ? "files" : undefined);
      await this.#updateUnfinished(row);
    }
  }

  /** An edit changes its row in place. Its date is from the sender's clock, so dates cannot say which edits are new. */
  async #readEdits(): Promise<void> {
    const edited = this.db.editedUpTo(this.#progress.row);
    const unseen = edited.filter((row) => !this.#progress.edits.includes(editOf(row)));
    for (const row of unseen) await this.#offer(row, String(row.editedAt));
    if (unseen.length > 0) await this.#save("edits", edited.map(editOf));
  }

  async #offer(row: Row, revision?: string): Promise<void> {
    const message = row.chat === null ? undefined : this.read(row);
    if (!message) return;
    const historyOnly = message.historyOnly || this.#isOld(row);
    const { state } = await this.context.accept({ ...message, revision, historyOnly });
    // A person can have several conversations, and replies go to the one that they last wrote in.
    if (!message.group && !historyOnly && state !== "dropped")
      await this.context.save(`chat ${message.sender.id}`, row.chat);
  }

  #isOld({ at }: Row): boolean {
    return at !== null && at < this.#progress.newest - OLD_MS;
  }

  #waitsFor({ rowId }: Row): boolean {
    if (rowId > this.#wait.row) this.#wait = { row: this.db.lastRowId(), end: performance.now() + FINISH_WAIT_MS };
    return performance.now() < this.#wait.end;
  }

  #updateUnfinished(row: Row): Promise<void> {
    const others = this.#progress.unfinished.filter(({ rowId }) => rowId !== row.rowId);
    const own = isUnfinished(row) ? [{ rowId: row.rowId, wasOffered: row.chat !== null }] : [];
    return this.#save("unfinished", [...others, ...own].slice(-MAX_UNFINISHED));
  }

  async #save<Key extends keyof Progress>(key: Key, value: Progress[Key]): Promise<void> {
    await this.context.save(key, value);
    this.#progress[key] = value;
  }
}
