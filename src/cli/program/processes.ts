import { type Command, InvalidArgumentError, Option } from "commander";
import { actionsIn, define, defineJson } from "./define.ts";

const inBackup = actionsIn(() => import("../backup.ts"));
const inService = actionsIn(() => import("../service.ts"));
const inStop = actionsIn(() => import("../client.ts"));

export function addProcesses(program: Command): void {
  defineJson(program, "check", "test any channel server against what Claude Code really does")
    .argument("<command...>", "what starts the server, after --")
    .option("--interactive", "take Claude's place: read events, call tools, raise prompts")
    .option("--watch <seconds>", "how long to watch for events; send it some meanwhile", positiveNumber, 2)
    .passThroughOptions()
    .addHelpText("after", "\nExample:\n  switchboard check -- python3 server.py")
    .action(async (command, options) => (await import("../check/check.ts")).check(command, options));
  define(program, "hub", "run the hub in the foreground (sessions and commands start it by themselves)")
    .addOption(new Option("--background").hideHelp())
    .addOption(new Option("--dry-run").hideHelp())
    .action(async (options) => (await import("../hub.ts")).hub(options));
  define(program, "stop", "stop the hub until a new session, a tool call or a command needs it").action(inStop("stop"));
  const restartHelp = "restart the hub; sessions reconnect and keep what they hold";
  define(program, "restart", restartHelp).action(inService("restart"));
  define(program, "backup", "copy the database, config, secrets and files, whether or not the hub runs")
    .argument("<dir>", "a new or empty folder")
    .action(inBackup("backup"));
  define(program, "restore", "copy a backup into a home that has no data")
    .argument("<dir>", "a folder that backup made")
    .option("--replace", "replace the home's data, but keep its secrets and its removals of access")
    .action(inBackup("restore"));
  const service = define(program, "service", "start the hub at login, with systemd, launchd or Task Scheduler");
  define(service, "install", "install and start the service").action(async () =>
    (await import("../service.ts")).install(),
  );
  define(service, "uninstall", "stop and remove the service").action(inService("uninstall"));
  define(program, "mcp", "the stdio server that Claude Code starts")
    .option("--hooks", "serve the plugin's hooks")
    .option("--name <name>", "the session's name (default: SWITCHBOARD_SESSION, else the project folder's)")
    .addOption(
      new Option("--listen <when>", "whether to push events; auto reads Claude Code's flags")
        .choices(["auto", "always", "never"])
        .default("auto"),
    )
    .action(async (options) => (await import("../../session/session.ts")).runSession(options));
}

function positiveNumber(value: string): number {
  if (!(Number(value) > 0 && Number(value) <= 3600))
    throw new InvalidArgumentError("Give a number of seconds, up to 3600.");
  return Number(value);
}
