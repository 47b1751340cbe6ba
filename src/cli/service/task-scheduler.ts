import { homedir, userInfo } from "node:os";
import { join } from "node:path";
import { EXIT_ALREADY_RUNNING } from "../../link/connect.ts";
import { escapeHtml } from "../../text/formatter.ts";
import type { HubLaunch, ServiceManager } from "./manager.ts";

export function taskScheduler(): ServiceManager {
  const { LOCALAPPDATA, USERDOMAIN, USERNAME = userInfo().username } = process.env;
  const folder = join(LOCALAPPDATA || join(homedir(), "AppData", "Local"), "Switchboard");
  const [path, script] = [join(folder, "task.xml"), join(folder, "start-hub.mjs")];
  const user = USERDOMAIN ? `${USERDOMAIN}\\${USERNAME}` : USERNAME;
  // All users of the machine share one list of tasks.
  const name = ["/TN", `Switchboard hub for ${USERNAME}`];
  return {
    path,
    script: { path: script, text: starter },
    // schtasks reads UTF-16 with a byte order mark.
    definition: ({ node }) => Buffer.from(`\uFEFF${task(user, node, script)}`, "utf16le"),
    homeSetting: (root) => `"SWITCHBOARD_HOME": ${JSON.stringify(root)}`,
    register: ["schtasks", "/Create", ...name, "/XML", path, "/F"],
    start: ["schtasks", "/Run", ...name],
    stop: ["schtasks", "/End", ...name],
    unregister: ["schtasks", "/Delete", ...name, "/F"],
  };
}

/**
 * A trigger that names its user needs no administrator, and `conhost --headless` opens no window. The settings undo
 * defaults that would end the hub on battery power or after three days, and run it at a low priority.
 */
function task(user: string, node: string, script: string): string {
  const userId = `<UserId>${escapeHtml(user)}</UserId>`;
  return `<?xml version="1.0" encoding="UTF-16"?>
<Task version="1.2" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">
  <Triggers><LogonTrigger>${userId}</LogonTrigger></Triggers>
  <Principals><Principal id="Owner">${userId}<LogonType>InteractiveToken</LogonType></Principal></Principals>
  <Settings>
    <DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries>
    <StopIfGoingOnBatteries>false</StopIfGoingOnBatteries>
    <ExecutionTimeLimit>PT0S</ExecutionTimeLimit>
    <Priority>5</Priority>
  </Settings>
  <Actions Context="Owner"><Exec>
    <Command>%SystemRoot%\\System32\\conhost.exe</Command>
    <Arguments>${escapeHtml(`--headless "${node}" "${script}"`)}</Arguments>
  </Exec></Actions>
</Task>
`;
}

/** A task has no variables of its own, keeps no log and is not restarted after a crash, so this script does all three. */
function starter({ args, env, log }: HubLaunch): string {
  return `// Written by \`switchboard service install\`. Runs the hub, and runs it again if it fails.
import { spawnSync } from "node:child_process";
import { closeSync, openSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";

Object.assign(process.env, ${JSON.stringify(env, null, 2)});
for (let waitMs = 250; ; waitMs = Math.min(2 * waitMs, 60_000)) {
  const log = openSync(${JSON.stringify(log)}, "a", 0o600);
  const { status } = spawnSync(process.execPath, ${JSON.stringify(args)}, { stdio: ["ignore", "ignore", log] });
  closeSync(log);
  if (status === 0 || status === ${EXIT_ALREADY_RUNNING}) break;
  await delay(waitMs);
}
`;
}
