import { copyFileSync, cpSync, existsSync, lstatSync, mkdirSync, readdirSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, relative, sep } from "node:path";
import { isInside, realPath, writeText } from "../base/index.ts";
import { shellWord } from "../base/process.ts";
import { IDENTITY, writeInside } from "../git/clone.ts";
import type { PackageSettings } from "./package-settings.ts";
import { STUB_PATTERNS } from "./stubs.ts";

/** What a confined conversation has on disk besides the files that it works on. */
export interface OwnFolders {
  /** The home that its commands see. */
  home: string;
  temp: string;
  /** Stands in for the project's `.claude`, with only its skills and commands. */
  config: string;
  attachments: string;
  /** Claude Code runs this before each command. */
  script: string;
  mcpConfig: string;
}

export function ownFolders(folder: string, conversation: string): OwnFolders {
  const shared = realPath(process.platform === "win32" ? tmpdir() : "/tmp");
  return {
    home: join(folder, "home"),
    // Given a long path, Claude Code falls back to a folder that all sessions share.
    temp: join(shared, `switchboard-${conversation.slice(0, 8)}`),
    config: join(folder, "config"),
    attachments: join(folder, "attachments"),
    script: join(folder, "env.sh"),
    mcpConfig: join(folder, "mcp.json"),
  };
}

/** The sandbox exempts private addresses from its proxy, which is the only way to a mirror at one. */
const THROUGH_PROXY =
  'if [ -n "$SANDBOX_RUNTIME" ]; then export NO_PROXY=localhost,127.0.0.1,::1 no_proxy=localhost,127.0.0.1,::1; fi\n';

type IsOwn = (path: string) => boolean;

interface Contents {
  workFolder: string;
  userHome: string;
  toolchains: readonly string[];
  packages: PackageSettings;
  variables: Record<string, string>;
  mcpServers: object;
}

/** For a process that is about to start. The home is untrusted, as earlier commands have written to it. */
export function fillOwnFolders(own: OwnFolders, contents: Contents): void {
  const { workFolder, userHome, toolchains, packages, variables, mcpServers } = contents;
  for (const folder of [own.temp, own.config]) rmSync(folder, { recursive: true, force: true });
  // Not recursive, so that it fails if another user has just made it.
  mkdirSync(own.temp, 0o700);
  for (const folder of [own.config, own.attachments]) mkdirSync(folder, { recursive: true, mode: 0o700 });
  linkToolchains(own.home, userHome, toolchains);

  const gitConfig = `[user]\n\tname = ${IDENTITY.name}\n\temail = ${IDENTITY.email}\n`;
  const files = { ...packages.files, ".gitconfig": gitConfig, ".config/git/ignore": STUB_PATTERNS };
  for (const [path, text] of Object.entries(files)) writeInside(own.home, path, text);
  const exports = Object.entries(variables).map(([name, value]) => `export ${name}=${shellWord(value)}\n`);
  writeText(own.script, exports.join("") + THROUGH_PROXY);
  writeText(own.mcpConfig, JSON.stringify({ mcpServers }));

  for (const kind of ["skills", "commands"]) {
    const source = join(workFolder, ".claude", kind);
    const isInProject = (path: string): boolean => existsSync(path) && isInside(realPath(workFolder), realPath(path));
    const isPlain = (path: string): boolean =>
      isInProject(path) && !lstatSync(realPath(path)).isFIFO() && !isInside(realPath(path), dirname(path));
    if (isPlain(source) && lstatSync(realPath(source)).isDirectory())
      cpSync(source, join(own.config, ".claude", kind), { recursive: true, dereference: true, filter: isPlain });
  }
}

/** Version managers look for their programs under the home. */
function linkToolchains(home: string, userHome: string, toolchains: readonly string[]): void {
  mkdirSync(home, { recursive: true, mode: 0o700 });
  const inHome = toolchains.filter((path) => isInside(userHome, path));
  for (const path of inHome.filter((each) => !inHome.some((other) => other !== each && isInside(other, each)))) {
    const link = join(home, relative(userHome, path));
    if (process.platform === "win32" || !isFree(home, link)) continue;
    mkdirSync(dirname(link), { recursive: true });
    symlinkSync(path, link);
  }
}

/** Whether nothing is at `path`, and only real folders lead there. */
function isFree(home: string, path: string): boolean {
  const parts = relative(home, path).split(sep);
  for (let depth = 1; depth <= parts.length; depth++) {
    const found = lstatSync(join(home, ...parts.slice(0, depth)), { throwIfNoEntry: false });
    if (!found?.isDirectory()) return !found;
  }
  return false;
}

/** The hub's folder stays closed to commands, so the conversation's own files that one names are copied. Returns where to. */
export function copyAttachments(command: string, from: string, isOwn: IsOwn, own: OwnFolders): string | undefined {
  const afterFolder = command.split(from + sep).slice(1);
  const names = afterFolder.flatMap((rest) => readdirSync(from).filter((name) => rest.startsWith(name)));
  const wanted = names.filter((name) => isOwn(join(from, name)));
  for (const name of wanted) copyFileSync(join(from, name), join(own.attachments, name));
  return wanted.length > 0 ? own.attachments : undefined;
}
