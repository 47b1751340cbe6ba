import { type Command, Option } from "commander";
import { actionsIn, define, defineJson, limit } from "./define.ts";

const inApprovals = actionsIn(() => import("../approvals.ts"));
const inChanges = actionsIn(() => import("../changes.ts"));
const inConsole = actionsIn(() => import("../console.ts"));
const inEvents = actionsIn(() => import("../events.ts"));
const inRuns = actionsIn(() => import("../runs.ts"));

export function addInspection(program: Command): void {
  defineJson(program, "send", "send a one-way event to Claude")
    .argument("[text...]", "the message (default: standard input)")
    .option("--to <session>", "the session to wait for")
    .addHelpText("after", "\nExample:\n  npm test 2>&1 | tail -50 | switchboard send --to api")
    .action(async (words, options) => (await import("../send.ts")).send(words, options));
  defineJson(program, "status", "show the hub, sessions, sources, counts and faults")
    .option("--check", "exit with 1 if the hub is down or has a fault")
    .action(async (options) => (await import("../status.ts")).status(options));
  addConsole(program);
  defineJson(program, "doctor", "check the set-up, and say how to fix what is wrong").action(async (options) =>
    (await import("../doctor/doctor.ts")).doctor(options),
  );
  addEvents(program);
  addRuns(program);
  addChanges(program);
  const muteHelp = 'store a source\'s events without waking Claude, for a time such as 30m, 2h or 1d; "off" ends it';
  define(program, "mute <source> <duration>", muteHelp).action(inEvents("mute"));
  const routes = define(program, "routes", "try the config's routes");
  const testHelp = "show what would happen to a webhook's JSON body, or to a stored event, and why";
  defineJson(routes, "test <file-or-id>", testHelp)
    .option("--source <name>", "the source that would receive it (default: the only one)")
    .option("--event <name>", "its event header, such as X-GitHub-Event (default: told from the body)")
    .action(async (file, options) => (await import("../routes.ts")).testRoutes(file, options));
  define(program, "logs", "show the end of the hub's log, whether or not it runs")
    .option("-f, --follow", "go on showing new entries")
    .addOption(limit("100"))
    .action(async (options) => (await import("../logs.ts")).logs(options));
  defineJson(program, "audit", "show prompts, verdicts, refusals and access changes, oldest first")
    .option("--search <text>", "only the entries that hold this")
    .addOption(limit("100"))
    .action(inApprovals("audit"));
}

function addConsole(program: Command): void {
  const page = defineJson(program, "console", "open the web chat and console, with a one-time link")
    .option("--no-open", "only print the link")
    .option("--person <name>", "a link for someone else, who is a member unless `access allow` has said otherwise")
    .action(inConsole("open"));
  defineJson(page, "list", "list signed-in browsers").action(inConsole("list"));
  define(page, "revoke <id>", 'sign a browser out, or "all"').action(inConsole("revoke"));
}

function addEvents(program: Command): void {
  const events = defineJson(program, "events", "list events, newest first")
    .option("--state <state>", "queued, pushed, seen, parked, done, filtered, superseded or forwarded")
    .option("--source <name>", "only from this source")
    .option("--search <text>", "only those whose id, text, attributes or reason hold this, or with this delivery id")
    .addOption(limit("50, or with --json 100000"))
    .allowExcessArguments(false)
    .action(inEvents("list"));
  defineJson(events, "show <id>", "show an event in full, with its replies").action(inEvents("show"));
  const releaseHelp = "let filtered events through to Claude; read them first, as a stranger may have written them";
  defineJson(events, "release <ids...>", releaseHelp).action(inEvents("change", "release"));
  for (const [name, description] of Object.entries({
    retry: "queue open events again, away from the session that holds them",
    drop: "settle open events without delivering them",
  })) {
    defineJson(events, `${name} [ids...]`, description)
      .addOption(new Option("--state <state>", "every event in this state").choices(["queued", "parked"]))
      .option("--source <name>", "with --state: only from this source")
      .action(inEvents("change", name));
  }
}

function addRuns(program: Command): void {
  const runs = defineJson(program, "runs", "list Claude's turns on events, with their outcomes, times and costs")
    .option("--outcome <outcome>", "done, ignored, failed, needs-human, dismissed, stopped or retried")
    .option("--source <name>", "only those that this source began")
    .option("--person <name>", "only those of this person, or of this SOURCE:ID")
    .option("--change <id>", "only those that added to this change")
    .addOption(limit("50"))
    .allowExcessArguments(false)
    .action(inRuns("list"));
  const showHelp = "show a run (default: the latest) with its steps, and how to take its conversation over";
  defineJson(runs, "show [id]", showHelp).action(inRuns("show"));
  defineJson(runs, "dismiss <id>", "have a run stop asking for a person").action(inRuns("dismiss"));
}

function addChanges(program: Command): void {
  const changes = defineJson(program, "changes", "list what Claude has changed in its workspaces")
    .addOption(limit("50, or with --json 100000"))
    .allowExcessArguments(false)
    .action(inChanges("list"));
  define(changes, "diff <id>", "print a change as a patch that git apply takes").action(inChanges("diff"));
  for (const [name, description] of Object.entries({
    apply: "put a change in your own folder, uncommitted, or say what is in the way",
    publish: "push it to its branch, or open a draft pull request, with no prompt",
    undo: "take back the last turn's edits",
    discard: "take back all of a change's edits",
    restore: "reverse the last undo or discard",
  })) {
    const command = defineJson(changes, `${name} <id>`, description);
    if (name === "publish") command.option("--title <text>", "that of the commit and the pull request");
    command.action(inChanges("act", name));
  }
}
