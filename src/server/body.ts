import type { IncomingMessage } from "node:http";
import { promisify } from "node:util";
import { brotliDecompress, unzip } from "node:zlib";
import { codeOf, invalid, type Refusal, tooLarge, unavailable } from "../base/errors.ts";
import { describeSize, MIB, SECOND, serially, takingTurns } from "../base/index.ts";
import { ByteBudget, type Share } from "./byte-budget.ts";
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

const DECOMPRESSORS = new Map([
  ["gzip", promisify(unzip)],
  ["x-gzip", promisify(unzip)],
  ["deflate", promisify(unzip)],
  ["br", promisify(brotliDecompress)],
]);

/** Some senders put a character set in this header, and mean no compression by it. */
const UNCOMPRESSED = /^(?:|identity|none|binary|[78]bit|utf-?8|(?:us-)?ascii|iso-8859-\d+)$/;

/** One body expands at a time, which bounds memory. Large ones have a queue of their own, to hold up no small one. */
const SMALL_BYTES = MIB;
const queues = { small: serially(), large: serially() };

/** Gives undefined if the body expands past `maxBytes`. `take` is called only when the body's turn has come. */
type Decoder = (take: () => Buffer, maxBytes: number) => Promise<Buffer | undefined>;

/** What undoes a `Content-Encoding`, or undefined if there is nothing to undo. */
export function decoderFor(header: string | undefined): Decoder | undefined {
  const name = header?.trim().toLowerCase();
  if (name === undefined || UNCOMPRESSED.test(name)) return undefined;
  const decompress = DECOMPRESSORS.get(name);
  if (!decompress) throw new HttpRefusal(415, "That Content-Encoding is not known. Use gzip, deflate, br or none.");

  const expand = (body: Buffer, maxOutputLength: number): Promise<Buffer | undefined> =>
    decompress(body, { maxOutputLength, chunkSize: 64 * 1024 }).catch((error: unknown) => {
      if (codeOf(error) === "ERR_BUFFER_TOO_LARGE") return undefined;
      throw invalid(`The body is not valid ${name}. Compress it so, or leave out Content-Encoding.`);
    });
  return async (take, maxBytes) =>
    (await queues.small(() => expand(take(), Math.min(maxBytes, SMALL_BYTES)))) ??
    (maxBytes > SMALL_BYTES ? queues.large(() => expand(take(), maxBytes)) : undefined);
}
