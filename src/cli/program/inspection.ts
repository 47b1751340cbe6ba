import { type Command, Option } from "commander";
import { json, limit } from "./options.ts";

export function addInspection(program: Command): void {
  program
    .command("send")
    .description("send a one-way event to Claude")
    .argument("[text...]", "the message (default: standard input)")
    .option("--to <session>", "the session to wait for")
    .addOption(json())
    .addHelpText("after", "\nExample:\n  npm test 2>&1 | tail -50 | switchboard send --to api")
    .action(async (words, options) => (await import("../send.ts")).send(words, options));
  program
    .command("status")
    .description("show the hub, sessions, sources, counts and faults")
    .option("--check", "exit with 1 if the hub is down or has a fault")
    .addOption(json())
    .action(async (options) => (await import("../status.ts")).status(options));

  const page = program
    .command("console")
    .description("open the web chat and console, with a one-time link")
    .option("--no-open", "only print the link")
    .option("--person <name>", "a link for someone else, who is a member unless `access allow` has said otherwise")
    .addOption(json())
    .action(async (options) => (await import("../console.ts")).open(options));
  page
    .command("list")
    .description("list signed-in browsers")
    .addOption(json())
    .action(async (_options, command) => (await import("../console.ts")).list(command.optsWithGlobals()));
  page
    .command("revoke <id>")
    .description('sign a browser out, or "all"')
    .action(async (id) => (await import("../console.ts")).revoke(id));
  program
    .command("doctor")
    .description("check the set-up, and say how to fix what is wrong")
    .addOption(json())
    .action(async (options) => (await import("../doctor/doctor.ts")).doctor(options));

  const commands = () => import("../events.ts");
  const events = program
    .command("events")
    .description("list events, newest first")
    .option("--state <state>", "queued, pushed, seen, parked, done, filtered, superseded or forwarded")
    .option("--source <name>", "only from this source")
    .option("--search <text>", "only those whose id, text, attributes or reason hold this")
    .addOption(limit("50, or with --json 100000"))
    .addOption(json())
    .allowExcessArguments(false)
    .action(async (options) => (await commands()).list(options));
  events
    .command("show <id>")
    .description("show an event in full, with its replies")
    .addOption(json())
    .action(async (id, _options, command) => (await commands()).show(id, command.optsWithGlobals()));
  events
    .command("release <ids...>")
    .description("let filtered events through to Claude; read them first, as a stranger may have written them")
    .addOption(json())
    .action(async (ids, _options, command) => (await commands()).change("release", ids, command.optsWithGlobals()));
  for (const [name, description] of [
    ["retry", "queue open events again, away from the session that holds them"],
    ["drop", "settle open events without delivering them"],
  ] as const) {
    events
      .command(`${name} [ids...]`)
      .description(description)
      .addOption(new Option("--state <state>", "every event in this state").choices(["queued", "parked"]))
      .option("--source <name>", "with --state: only from this source")
      .addOption(json())
      .action(async (ids, _options, command) => (await commands()).change(name, ids, command.optsWithGlobals()));
  }

  const runs = program
    .command("runs")
    .description("list Claude's turns on events, with their outcomes, times and costs")
    .option("--outcome <outcome>", "done, ignored, failed, needs-human, dismissed, stopped or retried")
    .option("--source <name>", "only those that this source began")
    .option("--person <name>", "only those of this person, or of this SOURCE:ID")
    .option("--change <id>", "only those that added to this change")
    .addOption(limit("50"))
    .addOption(json())
    .allowExcessArguments(false)
    .action(async (options) => (await import("../runs.ts")).list(options));
  runs
    .command("show <id>")
    .description("show a run with its steps, and how to take its conversation over")
    .addOption(json())
    .action(async (id, _options, command) => (await import("../runs.ts")).show(id, command.optsWithGlobals()));
  runs
    .command("dismiss <id>")
    .description("have a run stop asking for a person")
    .addOption(json())
    .action(async (id, _options, command) => (await import("../runs.ts")).dismiss(id, command.optsWithGlobals()));
  const changes = program
    .command("changes")
    .description("list what Claude has changed in its workspaces")
    .addOption(limit("50, or with --json 100000"))
    .addOption(json())
    .allowExcessArguments(false)
    .action(async (options) => (await import("../changes.ts")).list(options));
  changes
    .command("diff <id>")
    .description("print a change as a patch that git apply takes")
    .action(async (id) => (await import("../changes.ts")).diff(id));
  for (const [name, description] of [
    ["apply", "put a change in your own folder, uncommitted, or say what is in the way"],
    ["publish", "push it to its branch, or open a draft pull request, with no prompt"],
    ["undo", "take back the last turn's edits"],
    ["discard", "take back all of a change's edits"],
    ["restore", "reverse the last undo or discard"],
  ] as const) {
    const command = changes.command(`${name} <id>`);
    if (name === "publish") command.option("--title <text>", "that of the commit and the pull request");
    command
      .description(description)
      .addOption(json())
      .action(async (id, _options, command) =>
        (await import("../changes.ts")).act(name, id, command.optsWithGlobals()),
      );
  }
  program
    .command("mute <source> <duration>")
    .description('store a source\'s events without waking Claude, for a time such as 30m, 2h or 1d; "off" ends it')
    .action(async (source, duration) => (await import("../mute.ts")).mute(source, duration));
  program
    .command("routes")
    .description("try the config's routes")
    .command("test <file-or-id>")
    .description("show what would happen to a webhook's JSON body, or to a stored event, and why")
    .option("--source <name>", "the source that would receive it (default: the only one)")
    .option("--event <name>", "its event header, such as X-GitHub-Event (default: told from the body)")
    .addOption(json())
    .action(async (file, options) => (await import("../routes.ts")).testRoutes(file, options));
  program
    .command("logs")
    .description("show the end of the hub's log, whether or not it runs")
    .option("-f, --follow", "go on showing new entries")
    .addOption(limit("100"))
    .action(async (options) => (await import("../logs.ts")).logs(options));
  program
    .command("audit")
    .description("show prompts, verdicts, refusals and access changes, oldest first")
    .option("--search <text>", "only the entries that hold this")
    .addOption(limit("100"))
    .addOption(json())
    .action(async (options) => (await import("../audit.ts")).audit(options));
}
