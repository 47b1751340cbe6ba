import { createReadStream } from "node:fs";
import { stat } from "node:fs/promises";
import { join } from "node:path";
import { ReadableStream } from "node:stream/web";
import { getMimeType } from "hono/utils/mime";
import { notFound } from "../base/index.ts";
import type { Home } from "../config/home.ts";

/** SVG is left out: it can carry scripts. */
const PLAIN_IMAGE = /\.(?:png|jpe?g|gif|webp)$/i;

/** A file from the hub's folder. Whatever is not a plain image is a download, so that nothing runs on our origin. */
export async function serveFile(home: Home, storedName: string, mayRead: () => boolean): Promise<Response> {
  const name = /^[0-9a-f]{24}-([^/\\\0]+)$/.exec(storedName)?.[1];
  const path = join(home.files, storedName);
  const found = name ? await stat(path).catch(() => undefined) : undefined;
  if (!name || !found?.isFile() || !mayRead())
    throw notFound("There is no such file. Files are kept for a limited time.");
  const image = PLAIN_IMAGE.test(name) ? getMimeType(name) : undefined;
  return new Response(ReadableStream.from(chunksOf(path)), {
    headers: {
      "content-length": String(found.size),
      "content-type": image ?? "application/octet-stream",
      "content-disposition": `${image ? "inline" : "attachment"}; filename*=UTF-8''${encodeURIComponent(name)}`,
      "content-security-policy": "default-src 'none'; sandbox",
      "x-content-type-options": "nosniff",
    },
  });
}

/** Opens the file only once it is read, which the answer to a HEAD never is, and reads no faster than the caller. */
async function* chunksOf(path: string): AsyncGenerator<Uint8Array> {
  yield* createReadStream(path);
}
