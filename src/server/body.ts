import type { IncomingMessage } from "node:http";
import type { Refusal } from "../base/errors.ts";
import { invalid, tooLarge, unavailable } from "../base/errors.ts";
import { takingTurns } from "../base/taking-turns.ts";
import { describeSize, MIB, SECOND } from "../base/units.ts";
import { ByteBudget, type Share } from "./byte-budget.ts";
import { decoderFor } from "./encoding.ts";
import { HttpRefusal } from "./exchange.ts";

const SILENCE_MS = 20 * SECOND;
/** Long enough for a sender that reads no answer until it has written everything. */
const DISCARD_MS = 2 * SECOND;
/** What a chunk takes in memory besides its bytes, so that a body sent a byte at a time counts for what it costs. */
const CHUNK_OVERHEAD = 256;
const UNPACED_BYTES = 64 * 1024;
const BYTES_A_TURN = MIB;

const WENT_SILENT = `Nothing came for ${SILENCE_MS / SECOND} s, and the body is not complete. Send it again.`;
const EVICTED = "Too many large bodies are arriving at once. Nothing was stored. Send it again.";

const nextTurn = takingTurns();

/** Apart, so that nobody without a token or a secret can evict someone who has one. */
const BUDGETS = { known: new ByteBudget(32 * MIB), unverified: new ByteBudget(32 * MIB) };

type Caller = keyof typeof BUDGETS;

/**
 * The body, decompressed. It is refused by its declared length where it has one, and otherwise as soon as the limit is
 * passed. `setting` names the limit in the config.
 */
export function readBody(
  request: IncomingMessage,
  maxBytes: number,
  setting: string,
  caller: Caller = "known",
): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const declared = Number(request.headers["content-length"]);
    if (declared > maxBytes) throw overLimit(maxBytes, setting);
    const decode = decoderFor(request.headers["content-encoding"]);
    let chunks: Buffer[] | undefined = [];
    let size = 0;
    let share: Share | undefined;

    const finish = (result: unknown): void => {
      chunks = undefined;
      clearTimeout(silence);
      share?.release();
      if (Buffer.isBuffer(result)) resolve(result);
      else reject(result);
    };
    const silence = setTimeout(() => finish(new HttpRefusal(408, WENT_SILENT)), SILENCE_MS);
    const take = (): Buffer => {
      if (!chunks) throw unavailable(EVICTED);
      return chunks.length === 1 ? (chunks[0] as Buffer) : Buffer.concat(chunks);
    };

    readInTurns(request, (chunk) => {
      if (!chunks) return;
      size += chunk.length;
      if (size > maxBytes) return finish(overLimit(maxBytes, setting));
      chunks.push(chunk);
      // Most bodies come in one piece, and are never held.
      if (chunk.length === declared && !decode) return;
      silence.refresh();
      share ??= BUDGETS[caller].open(2 * maxBytes, () => finish(unavailable(EVICTED)));
      share.add(chunk.length + CHUNK_OVERHEAD);
    });
    request.on("end", () => {
      if (!chunks) return;
      if (!decode) return finish(take());
      clearTimeout(silence);
      decode(take, maxBytes).then((body) => finish(body ?? overLimit(maxBytes, setting)), finish);
    });
    request.on("error", () => finish(invalid("The connection ended before the body did.")));
  });
}

/** For a request that is answered before all of it has come. Node would read the rest at full speed, however long. */
export function discardRest(request: IncomingMessage): void {
  if (request.complete || request.destroyed) return;
  if (request.listenerCount("data") === 0) readInTurns(request, () => {});
  // Node takes over a request that has not been read from by the time of its answer.
  request.read(0);
  setTimeout(() => request.complete || request.destroy(), DISCARD_MS).unref();
}

/** Large bodies take turns, so that any number of them delays a small request by only one step. */
function readInTurns(request: IncomingMessage, onChunk: (chunk: Buffer) => void): void {
  let allowance = UNPACED_BYTES;
  request.on("data", (chunk: Buffer) => {
    onChunk(chunk);
    allowance -= chunk.length + CHUNK_OVERHEAD;
    if (allowance > 0) return;
    allowance = BYTES_A_TURN;
    request.pause();
    void nextTurn().then(() => request.resume());
  });
}

function overLimit(maxBytes: number, setting: string): Refusal {
  return tooLarge(`The body is over ${describeSize(maxBytes)}. Send less, or raise limits.${setting}.`);
}
