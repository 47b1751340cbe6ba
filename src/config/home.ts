import { createHash } from "node:crypto";
import { chmodSync, lstatSync, mkdirSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { Refusal } from "../base/errors.ts";
import { expandPath } from "../base/files.ts";

/** Where everything that Switchboard keeps lives. */
export interface Home {
  root: string;
  config: string;
  lastGoodConfig: string;
  configSchema: string;
  secrets: string;
  database: string;
  lock: string;
  files: string;
  log: string;
  socket: string;
}

/** macOS allows 104 bytes, Linux 108. */
const MAX_SOCKET_PATH = 100;

export function claudeConfigDir(): string {
  return expandPath(process.env.CLAUDE_CONFIG_DIR || join(homedir(), ".claude"));
}

export function findHome(folder = process.env.SWITCHBOARD_HOME): Home {
  const root = expandPath(folder || join(claudeConfigDir(), "channels", "switchboard"));
  return {
    root,
    config: join(root, "config.json"),
    lastGoodConfig: join(root, "config.last-good.json"),
    configSchema: join(root, "config.schema.json"),
    secrets: join(root, ".env"),
    database: join(root, "switchboard.db"),
    lock: join(root, "hub.lock"),
    files: join(root, "files"),
    log: join(root, "logs", "hub.log"),
    socket: socketPath(root),
  };
}

function socketPath(root: string): string {
  const inside = join(root, "hub.sock");
  if (process.platform !== "win32" && Buffer.byteLength(inside) <= MAX_SOCKET_PATH) return inside;
  const name = `switchboard-${createHash("sha256").update(root).digest("hex").slice(0, 24)}`;
  // Not TMPDIR, which differs between a terminal, an editor and a service.
  return process.platform === "win32" ? `\\\\.\\pipe\\${name}` : `/tmp/${name}/hub.sock`;
}

export function createHome(home: Home): void {
  for (const folder of [home.root, home.files, dirname(home.log)]) mkdirSync(folder, { recursive: true, mode: 0o700 });
  chmodSync(home.root, 0o700);
  if (process.platform !== "win32") mkdirSync(dirname(home.socket), { recursive: true, mode: 0o700 });
  checkSocketFolder(home);
}

/** Another user could make the folder under /tmp first, and pose as the hub. */
export function checkSocketFolder(home: Home): void {
  const folder = dirname(home.socket);
  if (process.platform === "win32" || folder === home.root) return;
  const found = lstatSync(folder, { throwIfNoEntry: false });
  if (found && found.uid !== process.getuid?.()) {
    throw new Refusal("forbidden", `${folder} belongs to another user. Set SWITCHBOARD_HOME to a shorter path.`);
  }
}
