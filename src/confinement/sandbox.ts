import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { promisify } from "node:util";
import { codeOf, SECOND } from "../base/index.ts";

const TRIALS = [
  "bwrap --unshare-user --unshare-net --unshare-pid --ro-bind / / --proc /proc --dev /dev true",
  "socat -V",
];

const OFF = "Claude's sandbox is off, so each of its commands needs an approver's yes, and then runs with your rights";

/** Why commands cannot be confined here, with the cure. It is tried, since Claude Code reports a sandbox that cannot start as working. */
export async function whyNoSandbox(): Promise<string | undefined> {
  const { platform } = process;
  if (platform === "linux") return (await Promise.all(TRIALS.map(whyFails))).find(Boolean);
  if (platform === "darwin" && existsSync("/usr/bin/sandbox-exec")) return undefined;
  return `${OFF}: Claude Code has none for this system.${platform === "win32" ? " Run the hub in WSL 2 to get one." : ""}`;
}

function whyFails(trial: string): Promise<string | undefined> {
  const [program = "", ...args] = trial.split(" ");
  const describe = (error: Error & { stderr?: string }): string => {
    if (codeOf(error) === "ENOENT")
      return `${OFF}: ${program} is not installed. Install the packages bubblewrap and socat, as with: sudo apt install bubblewrap socat`;
    const words = error.stderr?.trim().slice(0, 300) || `${program} failed`;
    return (
      `${OFF}: bwrap does not work here (${words}). It needs unprivileged user namespaces. On Ubuntu, give bwrap an ` +
      "AppArmor profile that allows userns; in a container, let it make namespaces and mount /proc; in WSL, use version 2."
    );
  };
  return promisify(execFile)(program, args, { timeout: 20 * SECOND }).then(() => undefined, describe);
}
