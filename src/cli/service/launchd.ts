import { homedir } from "node:os";
import { join } from "node:path";
import { EXIT_ALREADY_RUNNING } from "../../link/connect.ts";
import { escapeHtml } from "../../text/formatter.ts";
import type { HubLaunch, ServiceManager } from "./manager.ts";

const LABEL = "switchboard-channel.hub";

/**
 * launchd restarts a job after any exit code but 0, so Node is told to report "already running" as 0. A shell could do
 * the same, but macOS would then want Full Disk Access, which iMessage needs, granted to that shell.
 */
const ALREADY_RUNNING_IS_SUCCESS = `--import=data:text/javascript,process.on("exit",(code)=>{if(code===${EXIT_ALREADY_RUNNING})process.exitCode=0})`;

export function launchd(): ServiceManager {
  const path = join(homedir(), "Library/LaunchAgents", `${LABEL}.plist`);
  const domain = `gui/${process.getuid?.()}`;
  return {
    path,
    definition: agent,
    homeSetting: (root) => `<key>SWITCHBOARD_HOME</key><string>${escapeHtml(root)}</string>`,
    // The older `load` exits with 0 even when it fails.
    start: ["launchctl", "bootstrap", domain, path],
    stop: ["launchctl", "bootout", `${domain}/${LABEL}`],
  };
}

/** With no `ProcessType`, launchd throttles the CPU and disk use of the hub and of all that it starts. */
function agent({ node, args, env, log }: HubLaunch): string {
  const text = (value: string): string => `<string>${escapeHtml(value)}</string>`;
  const variables = Object.entries(env).map(([name, value]) => `<key>${name}</key>${text(value)}`);
  return `<?xml version="1.0" encoding="UTF-8"?>
<plist version="1.0"><dict>
  <key>Label</key>${text(LABEL)}
  <key>ProgramArguments</key><array>${[node, ALREADY_RUNNING_IS_SUCCESS, ...args].map(text).join("")}</array>
  <key>EnvironmentVariables</key><dict>${variables.join("")}</dict>
  <key>StandardErrorPath</key>${text(log)}
  <key>ProcessType</key>${text("Interactive")}
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
</dict></plist>
`;
}
