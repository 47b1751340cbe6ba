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

/**
 * By default systemd stops the whole service when any of its processes runs out of memory, and signals all of them at
 * a stop. The hub must outlive Claude's commands, and end its sessions itself.
 */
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
OOMPolicy=continue
KillMode=mixed
SuccessExitStatus=${EXIT_ALREADY_RUNNING}

[Install]
WantedBy=default.target
`;
}
