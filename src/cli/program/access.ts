import type { Command } from "commander";
import { actionsIn, define, defineJson } from "./define.ts";

const inAccess = actionsIn(() => import("../access.ts"));
const inApprovals = actionsIn(() => import("../approvals.ts"));

const APPROVER_HELP = "may also see and answer permission prompts";

function withAccountOptions(command: Command): Command {
  return command
    .option("--approver", APPROVER_HELP)
    .option("--no-approver", "may only talk")
    .option("--person <name>", 'the human behind this account, for rules and quorums ("" for none)')
    .option("--sessions <names>", 'the only sessions that they may talk to, see and approve for, as A,B ("*" for all)');
}

export function addAccess(program: Command): void {
  const sender = define(program, "sender", "manage who may send over HTTP");
  const addHelp = "admit a sender, and print the token once; or change a sender's role, person or sessions";
  withAccountOptions(defineJson(sender, "add <name>", addHelp))
    .option("--token <token>", "use this token; under 16 characters it works on loopback only")
    .action(inAccess("addSender"));
  defineJson(sender, "list", "list senders").action(inAccess("listSenders"));
  define(sender, "remove <name>", "end a sender's access at once").action(inAccess("removeSender"));

  define(program, "pair <code>", "admit the person to whom a bot gave this code")
    .option("--approver", APPROVER_HELP)
    .option("--no-approver", "do not ask: they may only talk")
    .action(inAccess("pair"));

  const access = define(program, "access", "manage who may talk on chat platforms and forges");
  const listHelp = "list policies, people, groups and waiting pairings";
  defineJson(access, "list", listHelp, { isDefault: true }).action(inAccess("list"));
  const allowHelp = "admit a person (on a forge, by their login), or change their role, person or sessions";
  withAccountOptions(define(access, "allow <source> <user-id>", allowHelp)).action(inAccess("allow"));
  const removeHelp = "end a person's access at once, in groups too";
  define(access, "remove <source> <user-id>", removeHelp).action(inAccess("remove"));
  const policies = "pairing: strangers get a code; allowlist: they get silence; disabled: nobody gets in";
  define(access, "policy <source> <policy>", policies).action(inAccess("policy"));

  const group = define(access, "group", "open or close a group; `audit` shows the id of one that was written in");
  define(group, "add <source> <group-id>", "let some people talk to Claude in a group")
    .option("--allow <ids>", "who, separated by commas (default: those who have access now)")
    .option("--no-mention", "pass on all that they say, not only what mentions the bot")
    .action(inAccess("addGroup"));
  define(group, "remove <source> <group-id>", "close a group").action(inAccess("removeGroup"));

  const approvals = define(program, "approvals", "show open permission prompts and remembered approvals");
  defineJson(approvals, "list", "list them", { isDefault: true }).action(inApprovals("list"));
  define(approvals, "forget [number]", "drop all remembered approvals, or one").action(inApprovals("forget"));
}
