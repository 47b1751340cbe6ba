import { type Command, InvalidArgumentError, Option } from "commander";
import { json } from "./options.ts";

export function addProcesses(program: Command): void {
  program
    .command("check")
    .description("test any channel server against what Claude Code really does")
    .argument("<command...>", "what starts the server, after --")
    .option("--interactive", "take Claude's place: read events, call tools, raise prompts")
    .option("--watch <seconds>", "how long to watch for events; send it some meanwhile", positiveNumber, 2)
    .addOption(json())
    .passThroughOptions()
    .addHelpText("after", "\nExample:\n  switchboard check -- python3 server.py")
    .action(async (command, options) => (await import("../check/check.ts")).check(command, options));
  program
    .command("hub")
    .description("run the hub in the foreground (sessions and commands start it by themselves)")
    .addOption(new Option("--background").hideHelp())
    .addOption(new Option("--dry-run").hideHelp())
    .action(async (options) => (await import("../hub.ts")).hub(options));
  program
    .command("stop")
    .description("stop the hub until a new session, a tool call or a command needs it")
    .action(async () => (await import("../stop.ts")).stop());
  program
    .command("restart")
    .description("restart the hub; sessions reconnect and keep what they hold")
    .action(async () => (await import("../restart.ts")).restart());
  program
    .command("backup")
    .description("copy the database, config, secrets and files, whether or not the hub runs")
    .argument("<dir>", "a new or empty folder")
    .action(async (folder) => (await import("../backup.ts")).backup(folder));
  program
    .command("restore")
    .description("copy a backup into a home that has no data")
    .argument("<dir>", "a folder that backup made")
    .option("--replace", "replace the home's data, but keep its secrets and its removals of access")
    .action(async (folder, flags) => (await import("../backup.ts")).restore(folder, flags));
  const service = program
    .command("service")
    .description("start the hub at login, with systemd, launchd or Task Scheduler");
  service
    .command("install")
    .description("install and start the service")
    .action(async () => (await import("../service.ts")).install());
  service
    .command("uninstall")
    .description("stop and remove the service")
    .action(async () => (await import("../service.ts")).uninstall());
  program
    .command("mcp")
    .description("the stdio server that Claude Code starts")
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
