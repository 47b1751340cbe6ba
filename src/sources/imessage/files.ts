import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { copyFile, mkdir, mkdtemp, readdir, readFile, rm, stat } from "node:fs/promises";
import { tmpdir } from "node:os";
import { basename, join, parse } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { promisify } from "node:util";
import { DAY, expandPath, messageOf, SECOND } from "../../base/index.ts";
import type { Attachment } from "../source.ts";
import type { ChatDb, FileRow } from "./chat-db.ts";

/** Together these end before the hub gives up on a download, so that Claude is told the reason. */
const ARRIVAL_MS = 40 * SECOND;
const CONVERSION_MS = 15 * SECOND;
const LOOK_MS = 200;

/** Messages runs in a sandbox, and fails to send a file from most other folders. */
const STAGING = "~/Library/Messages/Attachments/Switchboard";
const KEEP_STAGED_MS = 7 * DAY;

/** Each matches the end of a MIME type or of a file's name. Claude cannot read the pictures that need converting. */
const PICTURE = /[./](?:jpe?g|png|gif|webp)$/i;
const PICTURE_TO_CONVERT = /[./-](?:hei[cf]s?|hei[cf]-sequence|avif|tiff?|bmp|dng)$/i;
const VOICE = /[.-]caf$/i;
const LINK_PREVIEW_PART = /\.pluginPayloadAttachment$/;

const matches = (pattern: RegExp, { mime, name, path }: FileRow): boolean =>
  [mime, name, path].some((each) => pattern.test(each ?? ""));

/** The id names the message, not the path, since Messages may not have written the path yet. */
export function toAttachment(messageGuid: string, index: number, file: FileRow): Attachment | undefined {
  if (matches(LINK_PREVIEW_PART, file)) return undefined;
  const id = `${index}:${messageGuid}`;
  const name = file.name ?? (file.path ? basename(file.path) : undefined);
  if (matches(PICTURE_TO_CONVERT, file))
    return { id, kind: "photo", mime: "image/jpeg", name: `${parse(name ?? "photo").name}.jpg` };
  const kind = matches(PICTURE, file) ? "photo" : matches(VOICE, file) ? "voice" : "document";
  return { id, kind, mime: file.mime ?? undefined, name };
}

/** Waits for Messages to fetch the file, if it has not yet. */
export async function readAttachment(db: ChatDb, { id }: Attachment): Promise<Uint8Array> {
  const [, index, guid] = /^(\d+):(.+)$/.exec(id) ?? [];
  // Earlier releases stored the path as the id.
  if (!guid) return readFile(expandPath(id));
  for (const end = performance.now() + ARRIVAL_MS; performance.now() < end; await delay(LOOK_MS)) {
    const row = db.withGuid(guid);
    if (!row) throw new Error("Its message has been deleted from Messages.");
    const file = row.files[Number(index)];
    const path = file?.path && expandPath(file.path);
    if (path && existsSync(path)) return matches(PICTURE_TO_CONVERT, file) ? toJpeg(path) : readFile(path);
  }
  throw new Error("Messages has not downloaded it. Opening the conversation on the Mac may start that.");
}

async function toJpeg(path: string): Promise<Uint8Array> {
  const folder = await mkdtemp(join(tmpdir(), "switchboard-"));
  const jpeg = join(folder, "photo.jpg");
  try {
    await promisify(execFile)("sips", ["-s", "format", "jpeg", path, "--out", jpeg], { timeout: CONVERSION_MS });
    return await readFile(jpeg);
  } catch (error) {
    throw new Error(`sips could not convert it, so ask for it as a JPEG (${messageOf(error).trim()}).`);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

/** Copies a file to where Messages can read it. Messages may still be reading after a send, so copies go a week later. */
export async function stage(from: string, folderName: string, name: string): Promise<string> {
  const root = expandPath(STAGING);
  const path = join(root, folderName, basename(name));
  await mkdir(join(root, folderName), { recursive: true, mode: 0o700 });
  await copyFile(from, path);
  for (const each of await readdir(root)) {
    // A send to another chat may be removing it too.
    const info = await stat(join(root, each)).catch(() => undefined);
    if (info && each !== folderName && info.mtimeMs < Date.now() - KEEP_STAGED_MS)
      await rm(join(root, each), { recursive: true, force: true });
  }
  return path;
}
