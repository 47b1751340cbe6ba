import { spawn } from "node:child_process";
import * as z from "zod";
import { KIB, type Mask } from "../../base/index.ts";
import { signalGroup, withUsersUmask } from "../../base/process.ts";
import { defineTool, type Tool } from "../../channel/tool.ts";
import type { HostedProcess } from "./driver.ts";
import type { HostedPermissions } from "./permissions.ts";

const OUTPUT_LENGTH = 24 * KIB;

type Exit = { code: number | string; output: string };

const input = z.object({
  command: z.string().min(1),
  reason: z.string().max(500).describe("Why the sandbox will not do."),
});

/** The only way out of the sandbox. Claude Code's own would be open to an allow rule, and to a project's settings. */
export function runOutsideTool(hosted: HostedProcess, permissions: HostedPermissions, mask: Mask): Tool {
  return defineTool({
    description:
      "Ask an approver to have one shell command run outside the sandbox, as for tests that listen on a unix socket. " +
      "Each call interrupts a person, so try in the sandbox first.",
    input,
    async run({ command, reason }, { signal }) {
      const call = { tool: "Bash", input: { command }, description: reason, reasons: [] };
      const decision = await permissions.askApprovers({ ...call, asksEachTime: true, leavesSandbox: true }, signal);
      if (decision.behavior === "deny") throw new Error(decision.message);
      const { code, output } = await runShell(command, hosted, signal);
      if (code !== 0) throw new Error(mask(`Exit code ${code}\n${output}`));
      return mask(output) || "It printed nothing.";
    },
  });
}

/** Whatever it has started ends with it, so that nothing stays outside for longer than was approved. */
function runShell(command: string, { confinement }: HostedProcess, signal: AbortSignal): Promise<Exit> {
  const { folder: cwd, commandEnv: env } = confinement ?? {};
  signal.throwIfAborted();
  const isPosix = process.platform !== "win32";
  const child = withUsersUmask(() =>
    spawn(command, { cwd, env, shell: isPosix ? "bash" : true, detached: isPosix, stdio: ["ignore", "pipe", "pipe"] }),
  );
  const kill = (): void => signalGroup(child.pid ?? Number.MAX_SAFE_INTEGER, "SIGKILL");
  let output = "";
  for (const stream of [child.stdout, child.stderr])
    stream.setEncoding("utf8").on("data", (text: string) => {
      // The cut is at a space, since half a secret would not be masked.
      output += text;
      if (output.length > OUTPUT_LENGTH) output = output.slice(-OUTPUT_LENGTH).replace(/^\S*/, "");
    });
  signal.addEventListener("abort", kill);
  return new Promise((resolve, reject) => {
    child.on("error", reject).on("exit", kill);
    child.on("close", (code, name) => resolve({ code: code ?? name ?? 1, output }));
  });
}
