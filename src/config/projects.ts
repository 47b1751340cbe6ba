import * as z from "zod";
import { flag, identifier, listOf, oneOf, positiveNumber, section, wholeNumber } from "../base/fields.ts";
import { describeIssues, expandPath } from "../base/index.ts";

/** The config's `projects` and `hosting`. */

const MODES = ["default", "acceptEdits", "plan", "dontAsk", "auto", "bypassPermissions"] as const;

const permissionMode = z.preprocess(
  (value) => MODES.find((mode) => mode.toLowerCase() === String(value).toLowerCase().replace(/[-_ ]/g, "")) ?? value,
  z.enum(MODES, `give one of: ${MODES.join(", ")}`),
);

const pathInProject = identifier.refine(
  (path) => !/^(?:[~/\\]|[a-z]:|\.[\\/]*$)|(?:^|[\\/])\.(?:\.|git)(?:[\\/]|$)|\*/i.test(path),
  'give one file or folder in the project, such as ".env.test", with no wildcard',
);

const DOMAIN = /^(?:\*\.[\w-]+\.)?[\w-]+(?:\.[\w-]+)*$/;
export const THIS_MACHINE = /(?:^|\.)localhost$|^(?:127|0)\./;

/** People paste addresses. */
const domain = identifier
  .transform((text) => text.toLowerCase().replace(/^\w+:\/\/|(?::\d+)?(?:\/.*)?$/g, ""))
  .refine((host) => DOMAIN.test(host), 'give a name such as "example.com" or "*.example.com"')
  .refine((host) => !THIS_MACHINE.test(host), "this machine's own ports stay closed, as the hub listens on one");

const confineSchema = section({
  domains: listOf(domain).default([]).describe("What commands and WebFetch may reach."),
  read: listOf(identifier).default([]).describe("Hidden files and folders that Claude may read."),
  write: listOf(identifier).default([]).describe("Further folders that Claude may write to."),
  env: listOf(identifier).default([]).describe("Further variables that commands get."),
  mcpServers: listOf(identifier)
    .default([])
    .describe("Those of your MCP servers that Claude gets. They run unconfined."),
});

export type ConfineSettings = z.output<typeof confineSchema>;

/** Undefined if the project is not confined. */
export function confineOf({ confine = confineSchema.parse({}) }: ProjectSettings): ConfineSettings | undefined {
  return confine || undefined;
}

const confine = z.preprocess(
  (value) => (flag.safeParse(value).success ? flag.parse(value) && {} : value),
  z.union([z.literal(false), confineSchema], { error: (issue) => describeIssues(issue.errors?.[1] ?? []) }),
);

const projectSchema = section({
  path: identifier.describe("Its folder, in full or from ~."),
  default: flag.default(false).describe("It gets what names no project."),
  worktree: flag.default(true).describe("In a git repository, give each conversation a workspace: a clone of its own."),
  copy: listOf(pathInProject)
    .default([])
    .describe("Ignored files that each workspace gets. They are never part of a change."),
  setup: identifier.optional().describe("The command that installs what the project needs. Claude is told it."),
  check: identifier.optional().describe("The command that tests a change. Claude is told it."),
  confine: confine
    .optional()
    .describe("What the sandbox lets through. With false, Claude has your rights, hooks and servers."),
  publish: oneOf("ask", "auto", "off")
    .default("ask")
    .describe('"auto" asks nobody for a branch of the hub\'s own, if the check passed.'),
  followUps: wholeNumber(0).default(3).describe("Turns in a row on one pull request with no word from a person."),
  model: identifier.optional(),
  permissionMode: permissionMode.default("default"),
  allowedTools: listOf(identifier).default([]).describe("Claude Code's allow rules, such as Bash(npm test)."),
  idleMinutes: positiveNumber.default(15).describe("End a process that has had nothing to do for this long."),
  turnMinutes: positiveNumber.default(60).describe("Stop a turn after this long, not counting waits for a person."),
  dailyUsd: positiveNumber.default(20).describe("Start nothing more once the day's turns have cost this much."),
});

export type ProjectSettings = z.output<typeof projectSchema>;

export const projectsSchema = z.record(z.string(), projectSchema).superRefine((projects, context) => {
  const entries = Object.entries(projects);
  for (const [i, [name, project]] of entries.entries()) {
    const refuse = (message: string): void => context.addIssue({ code: "custom", path: [name], message });
    const earlier = entries.slice(0, i);
    if (!/^[\p{L}\p{N}][\p{L}\p{N}_.-]{0,63}$/u.test(name))
      refuse("a project's name is up to 64 letters, digits and _.-");
    if (name.toLowerCase() === "auto" || earlier.some(([other]) => other.toLowerCase() === name.toLowerCase()))
      refuse("that name is taken; choose another");
    if (!/^(?:[~/\\]|[a-z]:[\\/])/i.test(project.path)) refuse("give its path in full, or from ~");
    if (earlier.some(([, other]) => expandPath(other.path) === expandPath(project.path)))
      refuse("another project has that folder");
    if (project.default && earlier.some(([, other]) => other.default)) refuse('only one project can be the "default"');
  }
});

export function commandOf({ command }: z.output<typeof hostingSchema>): [program: string, ...args: string[]] {
  const [program = "claude", ...args] = command;
  return [program.startsWith("~") ? expandPath(program) : program, ...args];
}

export const hostingSchema = section({
  command: listOf(identifier)
    .default(["claude"])
    .describe("What starts Claude Code: a program, or a list of it and its first arguments."),
  maxSessions: wholeNumber(1)
    .default(3)
    .describe("Turns that may work at once. One that waits for a person does not count."),
  dailyUsd: positiveNumber.optional().describe("What all projects together may cost in a day."),
  personDailyUsd: positiveNumber
    .optional()
    .describe("What each member's turns may cost in a day. Approvers have no such limit."),
  maxWorkspaces: wholeNumber(1)
    .default(20)
    .describe("Past this, the least recently used is removed. Its change is kept."),
});
