import { createHash, randomUUID } from "node:crypto";
import { accessSync, appendFileSync, chmodSync, constants, existsSync, lstatSync, mkdirSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { codeOf, forbidden, invalid, messageOf, type Refusal, unavailable } from "../base/errors.ts";
import { expandPath, readText } from "../base/index.ts";

/** Where everything that Switchboard keeps lives. */
export interface Home {
  root: string;
  config: string;
  lastGoodConfig: string;
  configSchema: string;
  secrets: string;
  database: string;
  lock: string;
  /** Holds the process id of the hub, to name one that does not answer. */
  pid: string;
  files: string;
  /** A git repository for each conversation that has had a workspace. */
  snapshots: string;
  /** Outside the home, away from its secrets. All of it can be made again. */
  workspaces: string;
  log: string;
  /** A socket file, or on Windows a named pipe. */
  socket: string;
}

/** macOS allows 104 bytes, Linux 108. */
const MAX_SOCKET_PATH = 100;

/** On Windows, the file in the home that holds the random part of the pipe's name. */
export const PIPE_KEY_FILE = "pipe.key";

const ELSEWHERE = "set SWITCHBOARD_HOME to another folder";
const NOT_WRITABLE = `this user may not write there. Fix its owner or permissions, or ${ELSEWHERE}`;
const NOT_A_FOLDER = `a file stands where a folder is needed. Move that file, or ${ELSEWHERE}`;
const NO_SPACE = `the disk or your quota is full. Free some space, or ${ELSEWHERE}`;
const CAUSES: Record<string, string> = {
  EACCES: NOT_WRITABLE,
  EPERM: NOT_WRITABLE,
  EROFS: `the file system is read-only. Mount it for writing, or ${ELSEWHERE}`,
  ENOSPC: NO_SPACE,
  EDQUOT: NO_SPACE,
  EEXIST: NOT_A_FOLDER,
  ENOTDIR: NOT_A_FOLDER,
  ENOENT: `it is on a drive, or behind a link, that is not there. Connect or mend that, or ${ELSEWHERE}`,
  ENAMETOOLONG: "a name in the path is too long. Set SWITCHBOARD_HOME to a shorter path",
};

export const claudeConfigDir = (): string => expandPath(process.env.CLAUDE_CONFIG_DIR || join(homedir(), ".claude"));

export function findHome(folder = process.env.SWITCHBOARD_HOME, platform = process.platform): Home {
  const root = expandPath(folder || join(claudeConfigDir(), "channels", "switchboard"));
  return {
    root,
    config: join(root, "config.json"),
    lastGoodConfig: join(root, "config.last-good.json"),
    configSchema: join(root, "config.schema.json"),
    secrets: join(root, ".env"),
    database: join(root, "switchboard.db"),
    lock: join(root, "hub.lock"),
    pid: join(root, "hub.pid"),
    files: join(root, "files"),
    snapshots: join(root, "snapshots"),
    workspaces: join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), hashedName(root).slice(0, 20)),
    log: join(root, "logs", "hub.log"),
    socket: platform === "win32" ? pipeName(root) : socketPath(root),
  };
}

function socketPath(root: string): string {
  const inside = join(root, "hub.sock");
  // The fallback is not under TMPDIR, which differs between a terminal, an editor and a service.
  return Buffer.byteLength(inside) <= MAX_SOCKET_PATH ? inside : `/tmp/${hashedName(root)}/hub.sock`;
}

/** All users of a Windows machine share one set of pipe names, so one who could guess ours could pose as the hub. */
function pipeName(root: string): string {
  const file = join(root, PIPE_KEY_FILE);
  const readKey = (): string | undefined => readText(file)?.match(/\S+/)?.[0];
  try {
    if (!readKey()) {
      makeFolder(root);
      // Processes that race here each add a line, and all of them then use the first.
      appendFileSync(file, `${randomUUID()}\n`, { mode: 0o600 });
    }
    // With the path mixed in, a copy of a home gets a pipe of its own.
    return `\\\\.\\pipe\\${hashedName(`${readKey()}${root.toLowerCase()}`)}`;
  } catch (error) {
    throw unusable(root, error);
  }
}

function hashedName(text: string): string {
  return `switchboard-${createHash("sha256").update(text).digest("hex").slice(0, 24)}`;
}

/** Makes the home's folders, and refuses a home in which the hub could not work. */
export function createHome(home: Home, platform = process.platform): void {
  checkLength(home, platform);
  const folders = [home.root, home.files, dirname(home.log)];
  try {
    for (const folder of folders) makeFolder(folder);
    chmodSync(home.root, 0o700);
    if (platform !== "win32") makeFolder(dirname(home.socket));
  } catch (error) {
    throw unusable(home.root, error);
  }
  checkWritable(home);
  checkSocketFolder(home, platform);
}

/** Refuses a home in which the hub could not write to what exists. */
export function checkWritable({ root, files, log, database, lock, pid }: Home): void {
  try {
    for (const path of [root, files, dirname(log), database, lock, pid, log].filter(existsSync))
      accessSync(path, constants.W_OK);
  } catch (error) {
    throw unusable(root, error);
  }
}

/** Makes one level at a time, since Node's recursive form reports a read-only or full disk as ENOENT. */
function makeFolder(path: string): void {
  const parent = dirname(path);
  if (parent !== path && !existsSync(parent)) makeFolder(parent);
  try {
    mkdirSync(path, 0o700);
  } catch (error) {
    if (codeOf(error) !== "EEXIST" || !statSync(path).isDirectory()) throw error;
  }
}

/** SQLite opens paths of up to 512 bytes, and Windows of up to 259 characters. Both must fit the database's journal. */
function checkLength({ root, database }: Home, platform: NodeJS.Platform): void {
  const journal = `${database}-journal`;
  const excess = platform === "win32" ? journal.length - 259 : Buffer.byteLength(journal) - 512;
  const fix = `Set SWITCHBOARD_HOME to a path that is shorter by ${excess} or more.`;
  if (excess > 0) throw invalid(`The path ${root} is too long for the database. ${fix}`);
}

/** Refuses a socket that is out of reach, or in a folder under /tmp that another user made in order to pose as the hub. */
export function checkSocketFolder(home: Home, platform = process.platform): void {
  if (platform === "win32") return;
  try {
    accessSync(home.socket);
  } catch (error) {
    if (codeOf(error) !== "ENOENT") throw unusable(home.root, error);
  }
  const folder = dirname(home.socket);
  const found = folder === home.root ? undefined : lstatSync(folder, { throwIfNoEntry: false });
  if (found && found.uid !== process.getuid?.())
    throw forbidden(`${folder} belongs to another user. Set SWITCHBOARD_HOME to a shorter path.`);
}

function unusable(root: string, error: unknown): Refusal {
  const path = error instanceof Error && "path" in error ? error.path : root;
  const cause = CAUSES[codeOf(error) ?? ""] ?? `${messageOf(error)}. Fix that, or ${ELSEWHERE}`;
  return unavailable(`Switchboard cannot keep its state in ${path}: ${cause}.`);
}
