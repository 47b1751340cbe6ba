import type { Command } from "commander";
import { json } from "./options.ts";

const APPROVER_HELP = "may also see and answer permission prompts";

function withAccountOptions(command: Command): Command {
  return command
    .option("--approver", APPROVER_HELP)
    .option("--no-approver", "may only talk")
    .option("--person <name>", 'the human behind this account, for rules and quorums ("" for none)')
    .option("--sessions <names>", 'the only sessions that they may talk to, see and approve for, as A,B ("*" for all)');
}

export function addAccess(program: Command): void {
  const senders = () => import("../sender.ts");
  const sender = program.command("sender").description("manage who may send over HTTP");
  withAccountOptions(sender.command("add <name>"))
    .description("admit a sender, and print the token once; or change a sender's role, person or sessions")

    .option("--token <token>", "use this token; under 16 characters it works on loopback only")
    .addOption(json())
    .action(async (name, options) => (await senders()).add(name, options));
  sender
    .command("list")
    .description("list senders")
    .addOption(json())
    .action(async (options) => (await senders()).list(options));
  sender
    .command("remove <name>")
    .description("end a sender's access at once")
    .action(async (name) => (await senders()).remove(name));

  const commands = () => import("../access.ts");
  program
    .command("pair <code>")
    .description("admit the person to whom a bot gave this code")
    .option("--approver", APPROVER_HELP)
    .option("--no-approver", "do not ask: they may only talk")
    .action(async (code, options) => (await commands()).pair(code, options));
  const access = program.command("access").description("manage who may talk on chat platforms and forges");
  access
    .command("list", { isDefault: true })
    .description("list policies, people, groups and waiting pairings")
    .addOption(json())
    .action(async (options) => (await commands()).list(options));
  withAccountOptions(access.command("allow <source> <user-id>"))
    .description("admit a person (on a forge, by their login), or change their role, person or sessions")

    .action(async (source, id, options) => (await commands()).allow(source, id, options));
  access
    .command("remove <source> <user-id>")
    .description("end a person's access at once, in groups too")
    .action(async (source, id) => (await commands()).remove(source, id));
  access
    .command("policy <source> <policy>")
    .description("pairing: strangers get a code; allowlist: they get silence; disabled: nobody gets in")
    .action(async (source, policy) => (await commands()).policy(source, policy));
  const group = access
    .command("group")
    .description("open or close a group; `audit` shows the id of one that was written in");
  group
    .command("add <source> <group-id>")
    .description("let some people talk to Claude in a group")
    .option("--allow <ids>", "who, separated by commas (default: those who have access now)")
    .option("--no-mention", "pass on all that they say, not only what mentions the bot")
    .action(async (source, id, options) => (await commands()).addGroup(source, id, options));
  group
    .command("remove <source> <group-id>")
    .description("close a group")
    .action(async (source, id) => (await commands()).removeGroup(source, id));

  const remembered = () => import("../approvals.ts");
  const approvals = program.command("approvals").description("show open permission prompts and remembered approvals");
  approvals
    .command("list", { isDefault: true })
    .description("list them")
    .addOption(json())
    .action(async (options) => (await remembered()).list(options));
  approvals
    .command("forget [number]")
    .description("drop all remembered approvals, or one")
    .action(async (id) => (await remembered()).forget(id));
}
