import { isDeepStrictEqual } from "node:util";
import { expandPath, isInside, realPath, writeText } from "../base/files.ts";
import { conflict, invalid, messageOf, notFound, sameName, validate } from "../base/index.ts";
import { parseJsonc, withValue } from "../base/jsonc.ts";
import { createHome, findHome, type Home } from "../config/home.ts";
import { parseConfig, readForEditing } from "../config/load.ts";
import { type Config, publicOrigin } from "../config/schema.ts";
import { addSecrets, readSecrets } from "../config/secrets.ts";
import { findSourceName } from "../config/sources.ts";
import { MANIFESTS, manifestOf } from "../sources/catalog.ts";
import { apiRoot, type SourceEntry } from "../sources/manifest.ts";
import type { Plan, SetupFlags, Terminal } from "../sources/setup.ts";
import { pair } from "./access.ts";
import { callHub, callRunningHub } from "./client.ts";
import { ask, askSecret, isInteractive, type JsonOption, print, report } from "./output.ts";

type Flags = SetupFlags<{ fixCi?: boolean }> & JsonOption;

export async function add(givenType: string, givenName: string | undefined, flags: Flags): Promise<void> {
  const home = findHome();
  const manifest = MANIFESTS.find(({ type }) => type === givenType.trim().toLowerCase());
  if (!manifest) {
    const guided = MANIFESTS.flatMap(({ type, setup }) => (typeof setup === "string" ? [] : type));
    throw invalid(`"${givenType}" is not a type of source: give one of: ${guided.join(", ")}`);
  }
  const { type, setup } = manifest;
  if (typeof setup === "string") throw invalid(setup);
  if (flags.fixCi && !manifest.flags?.["--fix-ci"]) throw invalid("--fix-ci is for github, gitlab, gitea and forgejo.");
  const { config } = readForEditing(home);
  const name = findSourceName(config.sources, givenName ?? type) ?? givenName ?? type;
  if (!flags.fixCi) checkNameIsFree(home, name);
  const plan = await (await setup()).setUp({
    type,
    name,
    home,
    terminal: setupTerminal(home),
    current: {
      entry: config.sources[name],
      secrets: { ...readSecrets(home), ...process.env },
      publicUrl: publicOrigin(config.http.publicHosts, `http://localhost:${config.http.port}`),
      project: () => publishingProjectHere(config),
    },
    flags: { ...flags, apiRoot: validate(apiRoot.optional(), flags.apiRoot, "--api-root") },
  });
  saveSource(home, name, plan);

  await callHub("reload", {});
  await plan.finish?.();
  const { url = "http://localhost:8788" } = (await callHub("status", {})).http;
  report(flags, { name, type, ...plan.facts }, () => [
    `${config.sources[name] ? "Updated" : "Added"} the source "${name}" ${config.sources[name] ? "in" : "to"} ${home.config}.`,
    ...plan.advice(url),
  ]);
  if (plan.pairs && !flags.json && isInteractive()) await walkThroughPairing();
}

/** The terminal as a platform's set-up may use it. */
function setupTerminal(home: Home): Terminal {
  const terminal: Terminal = {
    isInteractive: isInteractive(),
    print,
    ask: async (question) => (terminal.isInteractive ? ask(question) : ""),
    askSecret: async (question) => (terminal.isInteractive ? askSecret(question) : ""),
    async findToken(given, variable, howToGet) {
      const known = given || process.env[variable] || readSecrets(home)[variable];
      if (known) return known.trim();
      if (!terminal.isInteractive)
        throw invalid(`A token is needed. ${howToGet} Then set ${variable}, or run this in a terminal.`);
      print(howToGet);
      return (await askSecret("Paste the token: ")) || terminal.findToken(given, variable, howToGet);
    },
  };
  return terminal;
}

function publishingProjectHere({ projects }: Config): { name: string; folder: string } {
  const [found] = Object.entries(projects)
    .map(([name, settings]) => ({ name, settings, folder: realPath(expandPath(settings.path)) }))
    .filter(({ folder }) => isInside(folder, realPath(process.cwd())))
    .sort((a, b) => b.folder.length - a.folder.length);
  if (!found) throw notFound("Run this in a project's folder. To make this folder one: switchboard project add");
  if (found.settings.worktree !== false && found.settings.publish !== "off") return found;
  throw conflict(
    `The project "${found.name}" could publish no fix, as it has "worktree": false or "publish": "off". Take that out of the config.`,
  );
}

async function walkThroughPairing(): Promise<void> {
  for (let code = await ask("Code (Enter to do this later): "); code; code = await ask("Code: ")) {
    try {
      return await pair(code.split(" ").at(-1) ?? code, {});
    } catch (error) {
      print(messageOf(error));
    }
  }
}

export async function remove(given: string): Promise<void> {
  const home = findHome();
  const { text, config } = readForEditing(home);
  const name = findSourceName(config.sources, given);
  if (!name) throw notFound(`There is no source named ${given}. See them with: switchboard status`);
  let rest = withValue(text, ["sources", name], undefined);
  // Routes that the owner has written or changed stay.
  const { fixCiRoutes } = await import("../sources/webhook/setup-fix-ci.ts");
  const { routes = [] } = parseJsonc(text, home.config) as { routes?: { to?: string }[] };
  for (const [index, route] of [...routes.entries()].reverse())
    if (fixCiRoutes(name, route.to).some((each) => isDeepStrictEqual(each, route)))
      rest = withValue(rest, ["routes", index], undefined);
  // A route may still forward to it.
  parseConfig(rest, home.config);
  writeText(home.config, rest);
  await callRunningHub("reload");
  print(`Removed the source "${name}". Its events are kept, and any secret stays in ${home.secrets}.`);
}

export function checkNameIsFree(home: Home, name: string): void {
  if (!findSourceName(readForEditing(home).config.sources, name)) return;
  const fix = `Give another name, or first run: switchboard source remove ${name}`;
  throw conflict(`There is already a source named ${name}. ${fix}`);
}

/** Changes nothing unless the result is a valid config. */
export function saveSource(home: Home, name: string, { entry, secrets = {}, routes = [] }: Omit<Plan, "advice">): void {
  let { text, config } = readForEditing(home);
  const before = config.sources[name];
  if (!before) text = withValue(text, ["sources", name], entry);
  // Key by key, so that the owner's comments stay.
  for (const [key, value] of Object.entries(entry))
    if (before && !isDeepStrictEqual(before[key], value)) text = withValue(text, ["sources", name, key], value);
  const prompting = parseConfig(text, home.config).routes.filter(({ prompt }) => prompt);
  const isRouted = prompting.some(({ source }) => source?.some((each) => sameName(each, name)));
  if (!isRouted) for (const [index, route] of routes.entries()) text = withValue(text, ["routes", index], route, true);
  checkSecrets(home, config, secrets);
  createHome(home);
  addSecrets(home, secrets);
  writeText(home.config, text);
}

function checkSecrets(home: Home, { sources }: Config, secrets: Record<string, string>): void {
  const known = { ...readSecrets(home), ...process.env };
  const bots = Object.entries(sources).filter(([, entry]) => manifestOf(entry).tools);
  for (const [variable, value] of Object.entries(secrets)) {
    if (process.env[variable] && process.env[variable].trim() !== value)
      throw conflict(`${variable} is set to something else in your environment, which would win. Unset it first.`);
    const usesIt = (entry: SourceEntry): boolean =>
      (manifestOf(entry).secrets?.(entry) ?? []).flat().some((each) => known[each] === value);
    const [rival] = bots.find(([, entry]) => usesIt(entry)) ?? [];
    if (rival) throw conflict(`The source "${rival}" already uses that token. Give another bot's with --token.`);
  }
}
