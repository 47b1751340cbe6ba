import { promisify } from "node:util";
import { brotliDecompress, unzip } from "node:zlib";
import { codeOf, invalid } from "../base/errors.ts";
import { MIB } from "../base/units.ts";
import { serially } from "../base/wait.ts";
import { HttpRefusal } from "./exchange.ts";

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
