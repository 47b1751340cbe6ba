import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { Refusal } from "../base/errors.ts";
import type { Home } from "../config/home.ts";

/** SVG is left out: it can carry scripts. */
const IMAGE_TYPES: Record<string, string> = {
  png: "image/png",
  jpg: "image/jpeg",
  jpeg: "image/jpeg",
  gif: "image/gif",
  webp: "image/webp",
};

/** A file from the hub's folder. Whatever is not a plain image is a download, so that nothing runs on our origin. */
export async function serveFile(home: Home, storedName: string): Promise<Response> {
  const name = /^[0-9a-f]{24}-([^/\\\0]+)$/.exec(storedName)?.[1];
  const bytes = name && (await readFile(join(home.files, storedName)).catch(() => undefined));
  if (!name || !bytes) throw new Refusal("not-found", "There is no such file. Files are kept for a limited time.");
  const image = IMAGE_TYPES[/\.(png|jpe?g|gif|webp)$/i.exec(name)?.[1]?.toLowerCase() ?? ""];
  return new Response(bytes, {
    headers: {
      "content-type": image ?? "application/octet-stream",
      "content-disposition": `${image ? "inline" : "attachment"}; filename*=UTF-8''${encodeURIComponent(name)}`,
      "content-security-policy": "default-src 'none'; sandbox",
      "x-content-type-options": "nosniff",
    },
  });
}
