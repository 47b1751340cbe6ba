import { homedir, networkInterfaces, tmpdir } from "node:os";
import { join } from "node:path";
import { type Launch, SERVER_NAME } from "../../agents/claude/launch.ts";
import { compact, expandPath, isContainer, messageOf, realPath } from "../../base/index.ts";
import { claudeConfigDir, type Home } from "../../config/home.ts";
import { type ConfineSettings, commandOf, confineOf } from "../../config/projects.ts";
import type { Config } from "../../config/schema.ts";
import { readSecrets } from "../../config/secrets.ts";
import { type Bounds, boundsOf, opensClosed, type Place } from "../../confinement/bounds.ts";
import { confinedSettings } from "../../confinement/client-settings.ts";
import { clientEnvironment, commandVariables } from "../../confinement/environment.ts";
import { fillOwnFolders, type OwnFolders, ownFolders } from "../../confinement/own-folders.ts";
import { readOwnerSettings, startedIn } from "../../confinement/owner-settings.ts";
import { readPackageSettings } from "../../confinement/package-settings.ts";
import { SCREENED_TOOLS } from "../../confinement/screen.ts";
import { findToolchains } from "../../confinement/toolchains.ts";
import { HOSTED_VARIABLE } from "../../link/instructions.ts";
import { offeredRules } from "../../link/permission-rules.ts";
import { manifestOf } from "../../sources/catalog.ts";
import type { SourceEntry } from "../../sources/manifest.ts";
import type { Settings } from "../home/settings.ts";
import { conversationFolder, mirrorPathOf } from "../workspaces/files.ts";
import type { Conversation } from "./conversations.ts";
import type { FaultDetail } from "./faults.ts";
import type { HostingParts } from "./layer.ts";
import { type ListedProject, usesWorkspaces } from "./projects.ts";
import type { Workplace } from "./workplaces.ts";

/** A hub that a session started has these from that session. A child would take them for its own. */
const OF_ANOTHER_SESSION =
  /^(?:CLAUDECODE|CLAUDE_(?:PROJECT_DIR|PID|PLUGIN_\w+|ENV_FILE)|CLAUDE_CODE_(?:SESSION_ID|ENTRYPOINT|SSE_PORT|CHILD_SESSION)|SWITCHBOARD_SESSION)$/;
/** Claude Code needs these, wherever else they are set. */
const CLAUDES_OWN = /^(?:ANTHROPIC_\w+|CLAUDE_\w+|\w+_PROXY|PATH|HOME)$/i;
/** These reach the owner's other sessions, or set timers that end with the process. */
const REMOVED_TOOLS = ["ListAgents", "SendMessage", "CronCreate", "CronDelete", "CronList", "ScheduleWakeup"];
/** The folder that Claude Code makes in the temporary one, for its commands. */
export const TEMP_NAME = `claude-${process.getuid?.() ?? 0}`;
const PRIVACY_SETTINGS = { autoMemoryEnabled: false, crossSessionInbound: "refuse" };

export interface Confinement extends Bounds {
  own: OwnFolders;
  /** What a command gets, in the sandbox or out of it. */
  commandEnv: NodeJS.ProcessEnv;
}

type Uses = Pick<HostingParts, "home" | "settings" | "projects" | "budget">;

type Start = { project: ListedProject; conversation: Conversation; workplace: Workplace; hasSandbox: boolean };
type Planned = { launch: Launch; confinement?: Confinement };

/** Differs when a setting has changed that a running process cannot be told. Those named here apply at once. */
export function launchKeyOf({ hosting }: Config, project: ListedProject): string {
  const { idleMinutes, turnMinutes, dailyUsd, default: isDefault, ...fixed } = project.settings;
  return JSON.stringify([hosting.command, project.name, usesWorkspaces(project), fixed]);
}

/** How Claude Code is started for a conversation. For a confined one, this also writes its own folders. */
export function planLaunch(uses: Uses, { project, conversation, workplace, hasSandbox }: Start): Planned {
  const { home, settings, budget } = uses;
  const { permissionMode, model, allowedTools } = project.settings;
  const { ask, deny } = offeredRules(home, false);
  const allow = [`mcp__${SERVER_NAME}`, ...allowedTools];
  const inherited = withoutOurSecrets(home, settings);
  const unconfined: Launch = {
    command: commandOf(settings.config.hosting),
    folder: workplace.folder,
    env: inherited,
    claudeId: conversation.claudeId,
    isResumed: conversation.isStarted,
    spentUsd: conversation.costUsd,
    budgetUsd: budget.leftToday(project),
    permissionMode,
    model,
    removedTools: REMOVED_TOOLS,
    screenedTools: SCREENED_TOOLS,
    clientSettings: { ...PRIVACY_SETTINGS, permissions: { allow, ask, deny } },
  };
  const confine = resolved(project);
  if (!confine) return { launch: unconfined };

  const owner = readOwnerSettings(project.folder, realPath(workplace.folder));
  const own = ownFolders(realPath(conversationFolder(home, conversation.id)), conversation.id);
  const servers = Object.entries(owner.mcpServers).filter(([name]) => confine.mcpServers.includes(name));
  const forServers = [...JSON.stringify(servers).matchAll(/\$\{(\w+)/g)].map(([, name = ""]) => name);
  const wanted = [...confine.env, ...Object.keys(owner.env), ...forServers];
  const env = clientEnvironment({ ...inherited, ...owner.env }, owner.hasSignInProgram ? "all" : wanted);
  const userHome = realPath(homedir());
  const toolchains = findToolchains({ ...inherited, ...owner.env }, userHome);
  const machine = { hasSandbox, userHome, toolchains, closed: closedFolders(home), private: privateFolders(uses) };
  const names = Object.keys(env).filter((name) => env[name] !== undefined);
  const place = placeOf(home, project, workplace, own);
  const bounds = boundsOf(place, confine, { ...machine, addresses: ownAddresses(), variables: names });

  const packages = readPackageSettings(inherited, userHome);
  const variables = { ...packages.variables, ...commandVariables(own.home) };
  const serversFolder = workplace.root ? project.folder : userHome;
  const mcpServers = Object.fromEntries(servers.map(([name, server]) => [name, startedIn(serversFolder, server)]));
  const linked = [...toolchains, ...confine.read, ...confine.write].filter((path) => bounds.readable.includes(path));
  fillOwnFolders(own, { workFolder: workplace.folder, userHome, toolchains: linked, packages, variables, mcpServers });

  // The CLI is out of reach in the sandbox, so nothing is gained by asking about it.
  const rules = { allow: [...allow, ...owner.rules.allow], ask: owner.rules.ask, deny: owner.rules.deny };
  const confined = confinedSettings(bounds, rules, realPath(home.files));
  // Without a sandbox, no mode may let a command run unasked.
  const isUnasked = !hasSandbox && ["auto", "bypassPermissions"].includes(permissionMode);
  const visible = Object.entries(env).filter(([name]) => !bounds.deniedVariables.includes(name));
  return {
    launch: {
      ...unconfined,
      env: { ...env, CLAUDE_ENV_FILE: own.script, CLAUDE_CODE_TMPDIR: own.temp, TMPDIR: own.temp },
      permissionMode: isUnasked ? "acceptEdits" : permissionMode,
      clientSettings: { ...owner.kept, ...PRIVACY_SETTINGS, ...confined },
      only: { config: own.config, mcpConfig: own.mcpConfig },
    },
    confinement: { ...bounds, own, commandEnv: { ...Object.fromEntries(visible), ...variables, TMPDIR: own.temp } },
  };
}

/** Claude Code would refuse a broken settings file. The hub reads those of a confined one, and refuses in its place. */
export function faultInOwnerSettings({ settings, folder }: ListedProject): FaultDetail | undefined {
  try {
    if (confineOf(settings)) readOwnerSettings(folder);
    return undefined;
  } catch (error) {
    return { code: "start-refused", reason: "config_file_invalid", words: messageOf(error) };
  }
}

/** The first path among a project's settings that would open the hub's own folder, or the like. */
export function pathThatOpensHub(home: Home, project: ListedProject): string | undefined {
  const confine = resolved(project);
  if (!confine) return undefined;
  const paths = [...confine.read, ...confine.write, ...(usesWorkspaces(project) ? [] : [project.folder])];
  return opensClosed(paths, closedFolders(home));
}

function resolved({ settings, folder }: ListedProject): ConfineSettings | undefined {
  const confine = confineOf(settings);
  const resolve = (paths: readonly string[]): string[] => paths.map((path) => realPath(expandPath(path, folder)));
  return confine && { ...confine, read: resolve(confine.read), write: resolve(confine.write) };
}

function placeOf(home: Home, { repository }: ListedProject, { folder, root }: Workplace, own: OwnFolders): Place {
  const mirror = repository && root && join(mirrorPathOf(home, repository.root), "objects");
  const gitFolders = compact(mirror ? [mirror] : [repository?.root, repository?.gitFolder]);
  return {
    folder: realPath(folder),
    workspace: root && realPath(root),
    gitFolders: gitFolders.map(realPath),
    home: own.home,
    // Claude Code's sockets to its proxy are in `temp`. Commands need them, and must not swap them for links to others.
    temp: join(own.temp, TEMP_NAME),
    readOnly: [own.config, own.attachments, own.temp],
  };
}

function ownAddresses(): string[] {
  const all = Object.values(networkInterfaces()).flatMap((each = []) => each);
  return all.map(({ address, family }) => (family === "IPv6" ? `[${address}]` : address));
}

function closedFolders({ root, workspaces }: Home): string[] {
  return [root, workspaces, join(claudeConfigDir(), "projects")].map(realPath);
}

function privateFolders({ projects }: Uses): string[] {
  const checkouts = projects.all.flatMap(({ folder, repository }) => [folder, repository?.root, repository?.gitFolder]);
  const temporary = [tmpdir(), process.platform === "win32" ? undefined : "/tmp", process.env.XDG_RUNTIME_DIR];
  return [...checkouts, claudeConfigDir(), ...temporary].flatMap((path) => (path ? realPath(path) : []));
}

/** The hub's environment, without the hub's secrets. */
function withoutOurSecrets(home: Home, settings: Settings): NodeJS.ProcessEnv {
  const named = new Set([
    ...Object.values(settings.config.sources).flatMap(secretVariablesOf),
    ...Object.keys(readSecrets(home)).filter((name) => !CLAUDES_OWN.test(name)),
  ]);
  const isOurs = (name: string, value = ""): boolean => named.has(name) || settings.isSecret(name, value);
  const kept = Object.entries(process.env).filter(
    ([name, value]) => !isOurs(name, value) && !OF_ANOTHER_SESSION.test(name),
  );
  return { ...Object.fromEntries(kept), [HOSTED_VARIABLE]: "1" };
}

/** Also for a source that has failed to load, and so has read none of them. */
function secretVariablesOf(entry: SourceEntry): string[] {
  const inOptions = Object.entries(entry).flatMap(([key, value]) =>
    key.endsWith("Env") ? (isContainer(value) ? Object.values(value) : [value]) : [],
  );
  return [...(manifestOf(entry).secrets?.(entry).flat() ?? []), ...inOptions.map(String)];
}
