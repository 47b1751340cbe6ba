import * as fs from "node:fs";
import { homedir } from "node:os";
import { dirname, isAbsolute, relative, resolve, sep } from "node:path";
import { attempt, codeOf, invalid, raise } from "./errors.ts";

const utf8 = new TextDecoder("utf-8", { fatal: true });

/** An absolute path. `~` is expanded, since JSON files and quoted variables get no help from a shell. */
export function expandPath(path: string, from = "."): string {
  const expanded = path.replace(/^~(?=$|[\\/])/, () => homedir());
  return resolve(from, expanded);
}

/** Whether `path` is `folder` or lies in it, as they are written. */
export function isInside(folder: string, path: string): boolean {
  const rest = relative(folder, path);
  return rest !== ".." && !rest.startsWith(`..${sep}`) && !isAbsolute(rest);
}

/** With links followed. A path that leads nowhere is returned as it is. */
export const realPath = (path: string): string => attempt(() => fs.realpathSync(path)) ?? path;

export function decodeText(bytes: Uint8Array, what: string): string {
  return attempt(() => utf8.decode(bytes)) ?? raise(invalid(`${what} is not UTF-8 text. Save or convert it as UTF-8.`));
}

/** The text of a file, or undefined if there is no such file. */
export function readText(path: string): string | undefined {
  try {
    return decodeText(fs.readFileSync(path), path);
  } catch (error) {
    if (codeOf(error) === "ENOENT") return undefined;
    // Node's own message for this leaves out the path.
    if (codeOf(error) === "EISDIR") throw invalid(`${path} is a folder, where a file is needed.`);
    throw error;
  }
}

/** Replaces a file in one step. A symlink stays a symlink and the mode is kept; a new file is owner-only. */
export function writeText(path: string, text: string): void {
  const exists = fs.existsSync(path);
  const target = exists ? fs.realpathSync(path) : path;
  const draft = `${target}.${process.pid}.tmp`;
  fs.mkdirSync(dirname(target), { recursive: true, mode: 0o700 });
  try {
    fs.writeFileSync(draft, text, { mode: exists ? fs.statSync(target).mode : 0o600, flush: true });
    fs.renameSync(draft, target);
  } finally {
    fs.rmSync(draft, { force: true });
  }
}

/** Makes a file's content, or a folder's list of names, survive a power cut. Windows cannot sync a folder. */
export function syncToDisk(path: string): void {
  const isFolder = fs.statSync(path).isDirectory();
  if (isFolder && process.platform === "win32") return;
  const descriptor = fs.openSync(path, isFolder ? "r" : "r+");
  try {
    fs.fsyncSync(descriptor);
  } finally {
    fs.closeSync(descriptor);
  }
}
