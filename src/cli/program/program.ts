import { Command } from "commander";
import { VERSION } from "../../base/index.ts";
import { addAccess } from "./access.ts";
import { addInspection } from "./inspection.ts";
import { addProcesses } from "./processes.ts";
import { addSetUp } from "./set-up.ts";

/** Every command and its help. A command's code loads only when it runs, which keeps `mcp` quick to start. */
export function createProgram(): Command {
  const program = new Command("switchboard")
    .description("Connects webhooks and chats to running Claude Code sessions. Start with `init`, or try `demo`.")
    .version(VERSION)
    .showHelpAfterError("(add --help for usage)")
    .enablePositionalOptions();
  addSetUp(program.commandsGroup("Set up and run:"));
  addAccess(program.commandsGroup("Who may talk:"));
  addInspection(program.commandsGroup("Send and inspect:"));
  addProcesses(program.commandsGroup("Processes:"));
  return program;
}
