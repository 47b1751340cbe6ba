import { homedir } from "node:os";
import { join } from "node:path";
import { EXIT_ALREADY_RUNNING } from "../../link/connect.ts";
import type { HubLaunch, ServiceManager } from "./manager.ts";

const UNIT = "switchboard.service";

const quote = (word: string): string => JSON.stringify(word).replaceAll("%", "%%");

export function systemd(): ServiceManager {
  return {
    path: join(process.env.XDG_CONFIG_HOME || join(homedir(), ".config"), "systemd/user", UNIT),
    definition: unit,
    homeSetting: (root) => quote(`SWITCHBOARD_HOME=${root}`),
    register: ["systemctl", "--user", "daemon-reload"],
    start: ["systemctl", "--user", "enable", "--now", UNIT],
    stop: ["systemctl", "--user", "stop", UNIT],
    unregister: ["systemctl", "--user", "disable", UNIT],
  };
}

function unit({ node, args, env }: HubLaunch): string {
  const command = [node, ...args].map((word) => quote(word).replaceAll("$", "$$$$"));
  const variables = Object.entries(env).map(([name, value]) => quote(`${name}=${value}`));
  return `[Unit]
Description=Switchboard hub

[Service]
ExecStart=${command.join(" ")}
Environment=${variables.join(" ")}
Restart=on-failure
RestartSec=5
SuccessExitStatus=${EXIT_ALREADY_RUNNING}

[Install]
WantedBy=default.target
`;
}
