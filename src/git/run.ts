import { spawn } from "node:child_process";
import { devNull } from "node:os";
import { describeDuration, MINUTE, maskCredentials } from "../base/index.ts";
import { signalGroup, withUsersUmask } from "../base/process.ts";

export type GitConfig = readonly (readonly [key: string, value: string])[];

export interface GitOptions {
  cwd: string;
  /**
   * With the owner's git config and environment, for their own repository and its remotes. Otherwise git sees neither,
   * so nothing in the files that it reads can name a program for it to run.
   */
  asOwner?: boolean;
  /** The files that it writes are for the user, and not private to the hub. */
  writesUsersFiles?: boolean;
  /** Passed in the environment, so a secret in it is in no file and no command line. */
  config?: GitConfig;
  env?: Record<string, string>;
  input?: Uint8Array | string;
  /** It is ended once it has printed nothing for this long. */
  quietMs?: number;
  /** It is ended once it has printed more than this, and what it has printed by then is the result. */
  maxBytes?: number;
  signal?: AbortSignal;
}

/** Its message is git's own words, with credentials masked. */
export class GitError extends Error {
  constructor(
    message: string,
    readonly output = "",
  ) {
    super(message);
  }
}

const ALWAYS = { "core.hooksPath": devNull, "core.fsmonitor": "false", "core.quotePath": "false" };
const NO_UPKEEP = { "gc.auto": "0", "maintenance.auto": "false" };
const ISOLATED = { "core.attributesFile": devNull, "core.excludesFile": devNull, "core.longPaths": "true" };
const NEEDED_VARIABLE = /^(?:PATH|SYSTEMROOT|TMPDIR|TEMP|TMP|DEVELOPER_DIR)$/i;
/** The other GIT_ variables would point git at the repository of whatever started the hub. */
const OWNERS_VARIABLE = /^(?!GIT_)|^GIT_(?:SSH|SSL_|ASKPASS|PROXY_|HTTP_|CONFIG_(?:GLOBAL|SYSTEM|NOSYSTEM)$)/;

/** What git prints, as text and without the last line break. */
export async function git(args: readonly string[], options: GitOptions): Promise<string> {
  return (await gitBytes(args, options)).toString().replace(/\r?\n$/, "");
}

export function gitBytes(args: readonly string[], options: GitOptions): Promise<Buffer> {
  const { cwd, input, quietMs = 10 * MINUTE, maxBytes = Infinity, signal } = options;
  signal?.throwIfAborted();
  // In a session of its own, ssh finds no terminal at which to ask, and ends with git.
  const start = () =>
    spawn("git", args, { cwd, env: environmentOf(options), detached: process.platform !== "win32", windowsHide: true });
  const child = options.writesUsersFiles ? withUsersUmask(start) : start();
  return new Promise<Buffer>((resolve, reject) => {
    const output: Buffer[] = [];
    let bytes = 0;
    let errors = "";
    let whyEnded = "";
    const end = (why: string): void => {
      whyEnded = why;
      if (child.pid) signalGroup(child.pid, "SIGKILL");
    };
    const onAbort = (): void => end("git was interrupted.");
    const timer = setTimeout(() => end(`git ${args[0]} made no progress in ${describeDuration(quietMs)}.`), quietMs);
    signal?.addEventListener("abort", onAbort);
    // With no file descriptor left, a child has no pipes.
    child.stdin?.on("error", () => {}).end(input);
    child.stdout?.on("data", (chunk: Buffer) => {
      output.push(chunk);
      bytes += chunk.length;
      if (bytes > maxBytes) end("");
      timer.refresh();
    });
    child.stderr?.setEncoding("utf8").on("data", (text: string) => {
      errors = (errors + text).slice(-8000);
      timer.refresh();
    });
    child.on("error", (error) => end(`git could not be started in ${cwd} (${error.message}). Is it installed?`));
    child.on("close", (code) => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", onAbort);
      if (code === 0 || bytes > maxBytes) return resolve(Buffer.concat(output));
      const words = `${wordsIn(errors)} ${whyEnded}`.trim() || `git ${args[0]} ended with ${code}.`;
      reject(new GitError(words, Buffer.concat(output).toString()));
    });
  });
}

function environmentOf({ asOwner, config = [], env }: GitOptions): NodeJS.ProcessEnv {
  const passed = asOwner ? OWNERS_VARIABLE : NEEDED_VARIABLE;
  const inherited = Object.entries(process.env).filter(([name]) => passed.test(name));
  const settings = [...Object.entries({ ...ALWAYS, ...NO_UPKEEP, ...(!asOwner && ISOLATED) }), ...config];
  return {
    ...Object.fromEntries(inherited),
    ...(!asOwner && { GIT_CONFIG_NOSYSTEM: "1", GIT_CONFIG_GLOBAL: "/dev/null", GIT_ATTR_NOSYSTEM: "1" }),
    ...Object.fromEntries(settings.map(([key], i) => [`GIT_CONFIG_KEY_${i}`, key])),
    ...Object.fromEntries(settings.map(([, value], i) => [`GIT_CONFIG_VALUE_${i}`, value])),
    GIT_CONFIG_COUNT: String(settings.length),
    GIT_TERMINAL_PROMPT: "0",
    GCM_INTERACTIVE: "never",
    GIT_LITERAL_PATHSPECS: "1",
    LC_ALL: "C",
    ...env,
  };
}

/** Without progress and hints, and without the credentials that a remote's address may hold. */
function wordsIn(errors: string): string {
  const isNoise = (line: string): boolean => /^hint:|^(?:remote: )?(?:\w+ (?:objects|deltas):|Total \d)/.test(line);
  const lines = errors.split(/[\r\n]+/).filter((line) => line.trim() && !isNoise(line));
  const words = lines.slice(-12).join(" ");
  return maskCredentials(words.replace(/(?<=:\/\/)[^\s/]+@/g, "")).slice(0, 1000);
}
