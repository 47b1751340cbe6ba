import type { ServerResponse } from "node:http";
import type { Socket } from "node:net";
import { setImmediate as endOfRound } from "node:timers/promises";
import { MIB, SECOND, SetMap, serially, unavailable } from "../base/index.ts";
import { ByteBudget } from "./byte-budget.ts";

const MAX_UNKNOWN = 1000;
const MAX_PER_SENDER = 1000;
const MAX_ROUNDS_GIVEN = 500;
const UNREAD_MS = 30 * SECOND;
/** A write gets more time the larger it is, at the pace of a poor mobile link. */
const SLOWEST_BYTES_PER_MS = 16;

/** Connections that have shown no token, oldest first. */
const unknown = new Set<Socket>();
const bySender = new SetMap<string, Socket>();
const unwritten = new ByteBudget(8 * MIB);
const inTurn = serially();
let accepted = 0;

/** Past the limit the oldest is closed rather than the newest refused, so a flood cannot keep a delivery out. */
export function trackConnection(socket: Socket): void {
  accepted++;
  unknown.add(socket);
  socket.once("close", () => unknown.delete(socket));
  if (unknown.size <= MAX_UNKNOWN) return;
  const [oldest = socket] = unknown;
  unknown.delete(oldest);
  oldest.destroy();
}

/**
 * For work that can wait. Node accepts one connection in each round of its event loop, so a delivery behind a burst
 * of them waits for all the work that those rounds do.
 */
export function afterWaitingConnections(): Promise<void> {
  return inTurn(async () => {
    for (let [round, seen] = [0, -1]; seen !== accepted && round < MAX_ROUNDS_GIVEN; round++) {
      seen = accepted;
      await endOfRound();
    }
  });
}

/** Counts a connection as a sender's own, which no flood of strangers then closes. */
export function assignConnection(socket: Socket, sender: string): void {
  if (!unknown.has(socket)) return;
  if (bySender.get(sender).size >= MAX_PER_SENDER)
    throw unavailable(`You have ${MAX_PER_SENDER} connections open. Close some, then try again.`);
  unknown.delete(socket);
  bySender.add(sender, socket);
  socket.once("close", () => bySender.delete(sender, socket));
}

/** Resolves when the system has taken the text, with false if it never will. A reader that is too slow is cut off. */
export function writeReply(response: ServerResponse, text: string, signal: AbortSignal): Promise<boolean> {
  const bytes = Buffer.from(text);
  return new Promise((resolve) => {
    const cut = (): void => void response.destroy(new Error("The reader has stalled."));
    const timer = setTimeout(cut, UNREAD_MS + bytes.length / SLOWEST_BYTES_PER_MS);
    const share = unwritten.open(bytes.length, cut);
    const giveUp = (): void => resolve(false);
    const end = (isWritten = false): void => {
      clearTimeout(timer);
      share.release();
      response.off("close", end);
      signal.removeEventListener("abort", giveUp);
      resolve(isWritten);
    };
    response.once("close", end);
    signal.addEventListener("abort", giveUp);
    share.add(bytes.length);
    if (response.destroyed) end();
    else response.write(bytes, (error) => end(!error && !response.socket?.destroyed));
  });
}
