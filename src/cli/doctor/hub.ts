import { once } from "node:events";
import { statSync } from "node:fs";
import { createServer } from "node:net";
import { count, succeeds } from "../../base/index.ts";
import { shellWord } from "../../base/process.ts";
import { checkWritable, type Home } from "../../config/home.ts";
import { unknownRouteSources, unknownRouteTargets } from "../../config/routes.ts";
import type { Config } from "../../config/schema.ts";
import { readSecrets } from "../../config/secrets.ts";
import type { SessionStatus, Status } from "../../hub/api/status.ts";
import { MIGRATIONS, readVersion } from "../../hub/db/open.ts";
import { openSqlite } from "../../hub/db/sqlite.ts";
import { manifestOf } from "../../sources/catalog.ts";
import { callRunningHub, VersionSkew } from "../client.ts";
import { type Finding, fail, ok, warn } from "./finding.ts";

const START_HUB = "Run `switchboard restart`, or `switchboard service install` to start it at login.";
const START_SESSION = "Start one with `switchboard run`, or let the hub start them: switchboard project add";
const START_LISTENING =
  "For pushes, start it with `switchboard run`, not under -p or in an editor. It can still call the inbox tool.";
const SEE_NOTICE = "If it is not just busy, Claude Code has not registered the channel: see its start-up notice.";
const ADD_APPROVER = "Add --approver to `sender add`, `pair` or `access allow`.";
const CHECK_CHAT = "See that the chat still exists, and has not blocked the bot.";

export function checkModes(home: Home): Finding[] {
  const loose = [home.root, home.secrets, home.database].filter(
    (path) => process.platform !== "win32" && (statSync(path, { throwIfNoEntry: false })?.mode ?? 0) & 0o077,
  );
  if (loose.length === 0) return [ok("File modes", "owner only")];
  return [
    warn("File modes", "other users have access to our state", `Run: chmod go= ${loose.map(shellWord).join(" ")}`),
  ];
}

export async function checkHub(home: Home, config: Config, configFault = ""): Promise<Finding[]> {
  try {
    const status = await callRunningHub("status");
    const configFaults = [configFault, ...unknownRouteSources(config)];
    const findings = status ? checkStatus(status, configFaults) : await checkWithoutHub(home, config);
    const sessionNames = status?.sessions.map(({ name }) => name);
    const hints = unknownRouteTargets(config, sessionNames);
    return [...findings, ...hints.map((fix) => warn("Routes", "one has nowhere to go now", fix))];
  } catch (error) {
    if (error instanceof VersionSkew) return [fail("Versions", "the hub is from another release", error.message)];
    throw error;
  }
}

const listEvents = (state: string): string => `List them with: switchboard events --state ${state}`;

function checkStatus(status: Status, configFaults: string[]): Finding[] {
  const { hub, http, sources, sessions, projects, waiting, parked, approvers, outbox, storageFault } = status;
  const shownElsewhere = [storageFault, http.fault, ...configFaults];
  const otherFaults = status.otherFaults.filter((fault) => !shownElsewhere.includes(fault));
  return [
    storageFault ? fail("Hub", "it cannot store anything", storageFault) : ok("Hub", `${hub.version}, pid ${hub.pid}`),
    ...otherFaults.map((fault) => fail("Hub", "it has a fault", fault)),
    http.url ? ok("Port", http.url) : fail("Port", "not listening", http.fault ?? "Fix the config."),
    ...sources.map(checkSource),
    ...outbox.problems.map((failure) => warn("Outbox", failure, CHECK_CHAT)),
    ...waiting.map(({ n, why }) => warn("Waiting", `${count(n, "event")}: ${why}`, listEvents("queued"))),
    ...parked.map(({ n, why }) => warn("Parked", `${count(n, "event")}: ${why}`, listEvents("parked"))),
    approvers > 0
      ? ok("Approvers", count(approvers, "approver"))
      : warn("Approvers", "nobody can answer prompts remotely", ADD_APPROVER),
    // A project's fault is among the faults above.
    ...projects.flatMap(({ name, standing, trouble }) => (trouble ? [] : ok(`Project ${name}`, standing))),
    ...projects.flatMap(({ name, notes }) => notes.map((note) => warn(`Project ${name}`, "its confinement", note))),
    ...sessions.map(checkSession),
    ...(sessions.length + projects.length > 0 ? [] : [warn("Sessions", "none is running", START_SESSION)]),
  ];
}

function checkSource({ name, detail = "connecting", fault, trouble, last }: Status["sources"][number]): Finding {
  const [check, text] = [`Source ${name}`, [trouble, detail, last?.text].filter(Boolean).join("; ")];
  if (fault) return fail(check, "not working", fault);
  if (trouble === "muted") return warn(check, text, `To end that: switchboard mute ${name} off`);
  const show = last?.run ? `runs show ${last.run}` : `events show ${last?.event}`;
  return trouble ? warn(check, text, `See: switchboard ${show}`) : ok(check, text);
}

function checkSession({ name, listening, reason, stalled, standing }: SessionStatus): Finding {
  const check = `Session ${name}`;
  if (!listening) return warn(check, `not listening: ${reason}`, START_LISTENING);
  return stalled ? warn(check, standing, SEE_NOTICE) : ok(check, standing);
}

async function checkWithoutHub(home: Home, { http, sources }: Config): Promise<Finding[]> {
  // Each of these throws what would keep a hub from starting.
  checkWritable(home);
  openSqlite(":memory:").close();
  readVersion(home.database, MIGRATIONS.length);

  const probe = createServer().listen(http.port, http.host);
  const isFree = await succeeds(once(probe, "listening"));
  probe.close();
  const secrets = { ...readSecrets(home), ...process.env };
  return [
    warn("Hub", "not running, so connections and approvers are not checked", START_HUB),
    isFree
      ? ok("Port", `${http.port} is free`)
      : fail("Port", `${http.port} is in use by another program`, `Free it, or set http.port in ${home.config}.`),
    ...Object.entries(sources).map(([name, entry]) => {
      const needed = manifestOf(entry).secrets?.(entry);
      const unset = needed?.find((choices) => !choices.some((variable) => secrets[variable]));
      const fix = unset?.[0] ? `Add ${unset[0]}=... to ${home.secrets}` : `Set "secretEnv" in ${home.config}.`;
      return unset ? fail(`Source ${name}`, "it has no secret", fix) : ok(`Source ${name}`, "configured");
    }),
  ];
}
