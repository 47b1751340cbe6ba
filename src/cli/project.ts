import { existsSync, realpathSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { basename, parse } from "node:path";
import { isSignedOut, isTooOld, versionOf } from "../agents/claude/client.ts";
import { describeProcessFailure, describeWithCure } from "../agents/claude/failure-text.ts";
import { conflict, invalid, messageOf, notFound, raise, unavailable } from "../base/errors.ts";
import { count, describeUsd, expandPath, realPath, sameName, writeText } from "../base/index.ts";
import { withValue } from "../base/jsonc.ts";
import { createHome, findHome } from "../config/home.ts";
import { parseConfig, readForEditing } from "../config/load.ts";
import { commandOf, type ProjectSettings } from "../config/projects.ts";
import type { Config } from "../config/schema.ts";
import { describeSwitchedOff } from "../confinement/owner-settings.ts";
import { readPackageSettings } from "../confinement/package-settings.ts";
import { whyNoSandbox } from "../confinement/sandbox.ts";
import { readRepository, unsupportedFeature } from "../git/repository.ts";
import { callRunningHub } from "./client.ts";
import { type JsonOption, print, report } from "./output.ts";
import { findToolsets, proposeCommands, proposeDomains } from "./project-tools.ts";

export async function add(given: string | undefined, options: JsonOption & { name?: string }): Promise<void> {
  const home = findHome();
  const path = readFolder(given ?? ".");
  const name = options.name ?? nameFor(path);
  const { text: before, config } = readForEditing(home);
  const isTaken = ([other, project]: [string, ProjectSettings]): boolean =>
    sameName(other, name) || realPath(expandPath(project.path)) === path;
  const [taken] = Object.entries(config.projects).find(isTaken) ?? [];
  const fix = `Give another with --name, or first run: switchboard project remove ${taken}`;
  if (taken) throw conflict(`The project "${taken}" already has that name or folder. ${fix}`);
  const repository = await readRepository(path).catch((error: unknown) => {
    throw invalid(`Git cannot read the repository at ${path}. Nothing was saved. Git says: ${messageOf(error)}`);
  });
  const unsupported = repository && unsupportedFeature(repository.root, repository.gitFolder);
  const toolsets = findToolsets(path, repository?.root);
  const { setup, check } = proposeCommands(toolsets);
  const ownersSettings = readPackageSettings(process.env, homedir());
  const domains = proposeDomains(toolsets, [path, repository?.root ?? path], ownersSettings);
  const entry = { path, ...(unsupported && { worktree: false }), setup, check, confine: { domains } };
  const text = withValue(before, ["projects", name], entry);
  const { projects } = parseConfig(text, home.config);
  const [version, noSandbox] = await Promise.all([checkClaude(config), whyNoSandbox()]);
  createHome(home);
  writeText(home.config, text);
  await callRunningHub("reload");

  const { dailyUsd = 0, turnMinutes = 0 } = projects[name] ?? {};
  const switchedOff = describeSwitchedOff(name, path);
  const needsDefault = Object.keys(projects).length > 1 && !Object.values(projects).some((project) => project.default);
  report(options, { name, path, dailyUsd, setup, check, domains, claude: version }, () => [
    `Added the project "${name}". The hub now starts Claude Code ${version} for ${path} when a message or an event needs it.`,
    "",
    repository && !unsupported
      ? "- Each conversation works in a clone of its own, so your folder stays as it is. See what Claude made with: switchboard changes"
      : `- Claude works in that folder itself, one conversation at a time: ${unsupported ? `it uses ${unsupported}, which a workspace would lack` : "it is no git repository"}.`,
    setup && `- To install what it needs, Claude is told to run: ${setup}`,
    check ? `- To check a change, Claude is told to run: ${check}` : "- No test command was found.",
    `  ${toolsets.length > 0 ? `That goes by ${toolsets.map(({ sign }) => sign).join(" and ")}. ` : ""}The settings are projects.${name}.setup and .check.`,
    `- ${noSandbox ?? "Its commands run in a sandbox, which hides your home folder and your credentials."}`,
    `- They may reach ${domains.length > 0 ? `${domains.join(", ")}, going by the lockfiles and your package managers' settings` : "no domain"}. The setting is projects.${name}.confine.domains.`,
    switchedOff && `- ${switchedOff}`,
    "- It uses your own sign-in, for everyone who may write to the hub. Approvers answer its permission prompts.",
    `- It stops at ${describeUsd(dailyUsd)} a day, and a turn at ${count(turnMinutes, "minute")}. Change these as projects.${name}.dailyUsd and .turnMinutes in ${home.config}.`,
    needsDefault &&
      `- There are now several projects. Set "default": true on one, or a message that names none has to wait for /use NAME.`,
    "",
    "To chat with it in a browser: switchboard console",
  ]);
}

export async function remove(given: string): Promise<void> {
  const home = findHome();
  const { text, config } = readForEditing(home);
  const listed = Object.entries(config.projects);
  const [name] =
    listed.find(([each]) => sameName(each, given)) ??
    listed.find(([, { path }]) => expandPath(path) === expandPath(given)) ??
    [];
  if (!name) throw notFound(`There is no project named ${given}. See them with: switchboard project list`);
  writeText(home.config, withValue(text, ["projects", name], undefined));
  await callRunningHub("reload");
  print(
    `Removed the project "${name}". Its processes end, and its folder stays as it is. Events for it wait for a session there.`,
  );
}

function nameFor(path: string): string {
  const name = basename(path).replace(/[^\p{L}\p{N}_.-]+/gu, "-");
  return name.replace(/^[_.-]+/, "").slice(0, 64) || "project";
}

function readFolder(given: string): string {
  const path = expandPath(given);
  if (!existsSync(path) || !statSync(path).isDirectory())
    throw notFound(`${path} is not a folder. Give the folder of a project, or run this inside one.`);
  const real = realpathSync(path);
  if (real === parse(real).root || (existsSync(homedir()) && real === realpathSync(homedir())))
    throw invalid(
      `${real} holds everything that you own, and Claude reads its project's files without asking. Give the folder of one project.`,
    );
  return real;
}

/** Resolves with Claude Code's version, if it can run hosted sessions. */
async function checkClaude(config: Config): Promise<string> {
  const command = commandOf(config.hosting);
  const [version, needsSignIn] = await Promise.all([versionOf(command), isSignedOut(command)]);
  const refuse = (why: string): never => raise(unavailable(`${why} Nothing was saved.`));
  if (!version) return refuse(describeProcessFailure({ code: "client-missing", program: command[0] }));
  if (isTooOld(version)) refuse(describeProcessFailure({ code: "client-too-old", version }));
  return needsSignIn ? refuse(describeWithCure("authentication_failed")) : version;
}
