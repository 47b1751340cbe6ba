import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { promisify } from "node:util";
import { codeOf } from "../base/errors.ts";
import { SECOND } from "../base/units.ts";

/** Why this machine cannot confine commands. */
export type NoSandbox =
  { code: "platform"; platform: string } | { code: "missing"; program: string } | { code: "broken"; words: string };

const TRIALS = [
  "bwrap --unshare-user --unshare-net --unshare-pid --ro-bind / / --proc /proc --dev /dev true",
  "socat -V",
];

/** Undefined if the sandbox works. It is tried, since Claude Code reports one that cannot start as working. */
export async function whyNoSandbox(platform = process.platform): Promise<NoSandbox | undefined> {
  if (platform !== "linux")
    return platform === "darwin" && existsSync("/usr/bin/sandbox-exec") ? undefined : { code: "platform", platform };
  const trials = TRIALS.map((line) => line.split(" ")).map(([program = "", ...args]) =>
    promisify(execFile)(program, args, { timeout: 20 * SECOND }).then(
      () => undefined,
      (error: Error & { stderr?: string }): NoSandbox =>
        codeOf(error) === "ENOENT"
          ? { code: "missing", program }
          : { code: "broken", words: error.stderr?.trim().slice(0, 300) || `${program} failed` },
    ),
  );
  return (await Promise.all(trials)).find(Boolean);
}

export function describeNoSandbox(why: NoSandbox): string {
  const effect =
    "Claude's sandbox is off, so each of its commands needs an approver's yes, and then runs with your rights";
  if (why.code === "platform")
    return `${effect}: Claude Code has none for this system.${why.platform === "win32" ? " Run the hub in WSL 2 to get one." : ""}`;
  if (why.code === "missing")
    return `${effect}: ${why.program} is not installed. Install the packages bubblewrap and socat, as with: sudo apt install bubblewrap socat`;
  return (
    `${effect}: bwrap does not work here (${why.words}). It needs unprivileged user namespaces. On Ubuntu, give bwrap an ` +
    "AppArmor profile that allows userns; in a container, let it make namespaces and mount /proc; in WSL, use version 2."
  );
}
