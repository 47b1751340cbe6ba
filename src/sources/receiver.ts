import { setTimeout as delay } from "node:timers/promises";
import { MINUTE, messageOf, SECOND, serially, within } from "../base/index.ts";
import type { Connection } from "./connection.ts";
import { type Cursors, compareIds, keyOf, roomOf } from "./cursors.ts";
import type { IncomingMessage, Place, SourceContext } from "./source.ts";

/** How long a live message waits for those missed in its own chat. Slack wants an acknowledgement in three seconds. */
export const HEAD_START_MS: number = 2 * SECOND;

export interface LiveMessage {
  place: Place;
  /** Left out for an edit, which says nothing about how far the place has been read. */
  id?: string;
  /** Resolves with undefined for a message that the hub has no use for, such as the bot's own. */
  read(): Promise<IncomingMessage | undefined>;
}

/** Undefined for an event of the platform that is no message. */
export type Arriving = Promise<LiveMessage | undefined>;

export interface PastMessage {
  id: string;
  /** If it has been edited: when, as an id for that moment. */
  editedAt?: string;
  read(asEdit: boolean): Promise<IncomingMessage | undefined>;
}

/** A part of a place's history. Its messages are in any order, and all later than those of the page before. */
export interface Page {
  /** Those up to the cursor matter only if they have been edited since. */
  messages: PastMessage[];
  /** With a room's first page: its threads, each with the id of its newest message. */
  threads?: { id: string; lastId: string }[];
}

/** Reads what was written in a place while no socket was open. */
export type History = (place: Place, after: string) => AsyncIterable<Page>;

/**
 * Hands one connection's messages to the hub: the live ones, and beside them those that were missed before it opened.
 * A place's cursor stays behind what is still missing there, so a crash or a rate limit loses no progress.
 */
export class Receiver {
  /** The places that may hold missed messages. */
  readonly #unread = new Map<string, Place>();
  readonly #reading = new Map<string, Promise<void>>();
  readonly #headStarts = new Map<string, Promise<void>>();
  /** A message can come both live and from history, and the hub must see the second as a repeat. */
  readonly #oneAtATime = serially();
  #latestAtStart: string | undefined;

  constructor(
    private readonly context: SourceContext,
    private readonly connection: Connection,
    private readonly cursors: Cursors,
    private readonly history: History,
  ) {}

  /** Stores live messages in the order of the calls, and runs `confirm` after each. */
  live(arriving: Arriving, confirm?: () => Promise<void>): void {
    this.#start();
    // The waiting begins now, so that the waits of several messages do not add up.
    const ready = arriving.then((live) => live && Promise.all([live, live.read(), this.#makeWayFor(live)]));
    ready.catch((error: unknown) => this.connection.end(error));
    this.connection.inOrder(async () => {
      const [live, message] = (await ready) ?? [];
      await this.#accept(message);
      if (live?.id && !this.#isBehind(live.place)) {
        this.cursors.advance(live.place, live.id);
        if (this.#unread.size === 0) this.cursors.forgetOldThreads();
        await this.cursors.save();
      }
      await confirm?.();
    });
  }

  /** Call it once the socket is open. A place that cannot be read is tried again, and holds up no other. */
  async catchUp(detail: string): Promise<void> {
    const { context, connection } = this;
    this.#start();
    await this.cursors.save();
    if (connection.isOver) return;
    context.connected(detail);
    let fault: unknown;
    for (let pause = SECOND; ; pause = Math.min(2 * pause, MINUTE)) {
      // The loop also visits the threads that it finds on the way.
      for (const place of this.#unread.values()) {
        await this.#read(place).catch((error: unknown) => {
          fault = error;
        });
        if (connection.isOver) return;
      }
      if (this.#unread.size === 0) break;
      context.fault(`Some missed messages have not been read yet: ${messageOf(fault)}`);
      await delay(pause, undefined, { signal: connection.signal });
    }
    if (fault) context.connected(detail);
  }

  #start(): void {
    if (this.#latestAtStart) return;
    this.#latestAtStart = this.cursors.latest;
    for (const place of this.cursors.places()) this.#unread.set(keyOf(place), place);
  }

  /** Until its room is read, a thread may have missed messages that nobody knows of. */
  #isBehind(place: Place): boolean {
    return this.#unread.has(keyOf(place)) || this.#unread.has(keyOf(roomOf(place)));
  }

  /** Reads a live message's place out of turn, so that its messages stay in order unless the platform is slow. */
  async #makeWayFor({ place, id }: LiveMessage): Promise<void> {
    const { cursors } = this;
    // With a cursor, the place is read again if this message is never stored.
    if (id && !cursors.of(place)) cursors.advance(place, cursors.of(roomOf(place)) ?? cursors.latest);
    if (!this.#isBehind(place)) return;
    const readBoth = (): Promise<void> => this.#read(roomOf(place)).then(() => this.#read(place));
    const wait = this.#headStarts.get(keyOf(place)) ?? within(HEAD_START_MS, readBoth()).catch(() => {});
    this.#headStarts.set(keyOf(place), wait);
    await wait;
  }

  async #read(place: Place): Promise<void> {
    const key = keyOf(place);
    if (!this.#unread.has(key)) return;
    const reading = this.#reading.get(key) ?? this.#readHistory(place).finally(() => this.#reading.delete(key));
    this.#reading.set(key, reading);
    await reading;
  }

  async #readHistory(place: Place): Promise<void> {
    const { cursors, connection } = this;
    const after = cursors.of(place) ?? cursors.latest;
    for await (const { messages, threads = [] } of this.history(place, after)) {
      connection.signal.throwIfAborted();
      for (const { id, lastId } of threads) this.#noteThread({ ...place, thread: id }, lastId, after);
      const isMissed = ({ id }: PastMessage): boolean => compareIds(id, after) > 0;
      const edits = messages.flatMap(({ editedAt: at, ...rest }) => (at && !isMissed(rest) ? { at, ...rest } : []));
      for (const { at, read } of edits.sort((a, b) => compareIds(a.at, b.at))) {
        if (!cursors.isNewEdit(place, at)) continue;
        await this.#accept(await read(true));
        cursors.noteEdit(place, at);
      }
      for (const { id, read, editedAt } of messages.filter(isMissed).sort((a, b) => compareIds(a.id, b.id))) {
        await this.#accept(await read(false));
        cursors.advance(place, id);
        // It came with its edit made, and an edited command must not run again after the next reconnection.
        if (editedAt) cursors.noteEdit(place, editedAt);
        await cursors.save();
      }
    }
    connection.signal.throwIfAborted();
    // A quiet room's cursor must move too, or a thread that has been forgotten would be read again from long ago.
    if (!place.thread) cursors.advance(place, this.#latestAtStart ?? after);
    this.#unread.delete(keyOf(place));
    await cursors.save();
  }

  /** A thread with no cursor is read from where its room was. One with nothing new needs no request. */
  #noteThread(place: Place, lastId: string, roomAfter: string): void {
    const after = this.cursors.of(place) ?? roomAfter;
    if (compareIds(lastId, after) > 0) {
      this.cursors.advance(place, after);
      this.#unread.set(keyOf(place), place);
    } else if (!this.#reading.has(keyOf(place))) this.#unread.delete(keyOf(place));
  }

  #accept(message: IncomingMessage | undefined): Promise<void> {
    return this.#oneAtATime(async () => {
      this.connection.signal.throwIfAborted();
      if (message) await this.context.accept(message);
    });
  }
}
