import type { Command } from "commander";
import { MANIFESTS } from "../../sources/catalog.ts";
import { actionsIn, define, defineJson } from "./define.ts";

const inApprovals = actionsIn(() => import("../approvals.ts"));
const inDemo = actionsIn(() => import("../demo.ts"));
const inProject = actionsIn(() => import("../project.ts"));
const inSource = actionsIn(() => import("../source.ts"));

export function addSetUp(program: Command): void {
  define(program, "init", "install the Claude Code plugin, and make a first sender")
    .option("--bare", "add a plain server entry instead, with no hooks")
    .option("-y, --yes", "add the permission rules without asking")
    .option("--no-rules", "leave Claude Code's permission rules alone")
    .action(async (options) => (await import("../init.ts")).init(options));
  define(program, "run", "start Claude Code with the channel turned on")
    .argument("[args...]", "for Claude Code, after --")
    .option("--name <name>", "the session's name (default: the folder's)")
    .option("--allowlisted", "your organisation allows the plugin, so use --channels, which shows no warning")
    .showHelpAfterError("(Claude Code's own options go after --, as in: switchboard run -- --continue)")
    .addHelpText("after", "\nExample:\n  switchboard run --name api -- --continue")
    .action(async (args, options) => (await import("../run.ts")).run(args, options));
  addProjectCommands(program);
  addSourceCommands(program);
  defineJson(program, "import [platform]", "take over the token and access list of Anthropic's channel plugins")
    .option("--from <folder>", "the plugin's state (default: ~/.claude/channels/PLATFORM)")
    .action(async (platform, options) => (await import("../import.ts")).importPlugins(platform, options));
  define(program, "demo", "try the whole loop with a stand-in for Claude Code; nothing is kept").action(inDemo("demo"));
  defineJson(program, "away", "also tell approvers about turns that began at the terminal")
    .argument("[on|off]", "turn it on or off", "on")
    .action(inApprovals("away"));
  define(program, "uninstall", "undo init and service install, and stop the hub")
    .option("--purge", "also delete events, access, config and secrets")
    .action(async (options) => (await import("../uninstall.ts")).uninstall(options));
}

function addProjectCommands(program: Command): void {
  const project = define(program, "project", "choose the folders in which the hub may start Claude Code by itself");
  defineJson(project, "add [path]", "list a folder (default: this one)")
    .option("--name <name>", "the project's name (default: the folder's)")
    .action(inProject("add"));
  defineJson(project, "list", "show each project, its spending and its conversations", { isDefault: true }).action(
    async (options) => (await import("../status.ts")).listProjects(options),
  );
  define(project, "remove <name>", "stop starting Claude Code there").action(inProject("remove"));
}

function addSourceCommands(program: Command): void {
  const source = define(program, "source", "add or remove a webhook, a bot or a schedule");
  const add = defineJson(source, "add <type> [name]", "set up a source, and print what to paste into the service")
    .option("--token <secret>", "the token or secret that the service issued (default: ask, or make one)")
    .option("--api-root <url>", "another server for the service's API");
  for (const [flag, help] of new Map(MANIFESTS.flatMap(({ flags = {} }) => Object.entries(flags))))
    add.option(flag, help);
  const guided = MANIFESTS.filter(({ setup }) => typeof setup !== "string");
  const families = [...new Set(guided.map(({ family }) => family))].map(
    (name) => `${name}: ${guided.flatMap(({ family, type }) => (family === name ? type : [])).join(", ")}`,
  );
  add.addHelpText("after", `\n${families.join("\n")}`).action(inSource("add"));
  define(source, "remove <name>", "remove a source from the config").action(inSource("remove"));
  source.showHelpAfterError("(`switchboard status` lists the sources; add --help for usage)");
}
