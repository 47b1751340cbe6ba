import { existsSync, rmSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { Refusal } from "../base/errors.ts";
import { writeText } from "../base/files.ts";
import { createHome, findHome } from "../config/home.ts";
import { CLI_PATH, EXIT_ALREADY_RUNNING } from "../link/connect.ts";
import { print } from "./output.ts";
import { mustRun, outputOf } from "./programs.ts";
import { stopHub } from "./stop.ts";

const UNIT = "switchboard.service";
const LABEL = "switchboard-channel.hub";
const PASSED_ON = ["PATH", "CLAUDE_CONFIG_DIR", "HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY"];

export function systemdUnit(command: string[], env: Record<string, string>): string {
  const quote = (word: string): string => JSON.stringify(word).replaceAll("%", "%%");
  return `[Unit]
Description=Switchboard hub

[Service]
ExecStart=${command.map((word) => quote(word).replaceAll("$", "$$$$")).join(" ")}
Environment=${Object.entries(env)
    .map(([name, value]) => quote(`${name}=${value}`))
    .join(" ")}
Restart=on-failure
SuccessExitStatus=${EXIT_ALREADY_RUNNING}

[Install]
WantedBy=default.target
`;
}

export function launchdAgent(command: string[], env: Record<string, string>): string {
  const text = (value: string): string => `<string>${value.replaceAll("&", "&amp;").replaceAll("<", "&lt;")}</string>`;
  return `<?xml version="1.0" encoding="UTF-8"?>
<plist version="1.0"><dict>
  <key>Label</key>${text(LABEL)}
  <key>ProgramArguments</key><array>${command.map(text).join("")}</array>
  <key>EnvironmentVariables</key><dict>${Object.entries(env)
    .map(([name, value]) => `<key>${name}</key>${text(value)}`)
    .join("")}</dict>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
</dict></plist>
`;
}

const isMac = process.platform === "darwin";

function servicePath(): string {
  return isMac
    ? join(homedir(), "Library/LaunchAgents", `${LABEL}.plist`)
    : join(process.env.XDG_CONFIG_HOME || join(homedir(), ".config"), "systemd/user", UNIT);
}

export async function install(): Promise<void> {
  if (process.platform === "win32")
    throw new Refusal("invalid", "On Windows, have Task Scheduler run `switchboard hub` at log-on.");
  const home = findHome();
  createHome(home);
  const passed = PASSED_ON.flatMap((name) => (process.env[name] ? [[name, process.env[name]]] : []));
  const env = { ...Object.fromEntries(passed), SWITCHBOARD_HOME: home.root };
  const path = servicePath();
  writeText(path, (isMac ? launchdAgent : systemdUnit)([process.execPath, CLI_PATH, "hub", "--background"], env));

  const remedy = `${path} is written. Sessions and commands still start the hub by themselves.`;
  if (isMac) outputOf("launchctl", "unload", path);
  else mustRun("systemctl", ["--user", "daemon-reload"], remedy);
  await stopHub(home);
  if (isMac) mustRun("launchctl", ["load", path], remedy);
  else mustRun("systemctl", ["--user", "enable", "--now", UNIT], remedy);
  print(`The hub now starts at login, through ${path}. Its secrets must be in ${home.secrets}, not in your shell.`);
}

export function removeService(): boolean {
  const path = servicePath();
  if (!existsSync(path)) return false;
  if (isMac) outputOf("launchctl", "unload", path);
  else outputOf("systemctl", "--user", "disable", "--now", UNIT);
  rmSync(path);
  return true;
}

export function uninstall(): void {
  print(removeService() ? "The hub no longer starts at login." : "No service is installed.");
}
