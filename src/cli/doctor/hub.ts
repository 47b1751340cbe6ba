import { once } from "node:events";
import { statSync } from "node:fs";
import { createServer } from "node:net";
import { shellWord } from "../../base/shell.ts";
import { count } from "../../base/units.ts";
import { checkWritable, type Home } from "../../config/home.ts";
import { loadConfig } from "../../config/load.ts";
import { unknownRouteSources, unknownRouteTargets } from "../../config/routes.ts";
import type { Config } from "../../config/schema.ts";
import { readSecrets } from "../../config/secrets.ts";
import type { Status } from "../../hub/api/status.ts";
import { MIGRATIONS } from "../../hub/db/migrations/index.ts";
import { readVersion } from "../../hub/db/open.ts";
import { openSqlite } from "../../hub/db/sqlite.ts";
import { manifestOf } from "../../sources/catalog.ts";

import { VersionSkew, withRunningHub } from "../client.ts";
import { type Finding, fail, ok, warn } from "./finding.ts";

export function checkModes(home: Home): Finding[] {
  const loose = [home.root, home.secrets, home.database].filter(
    (path) => process.platform !== "win32" && (statSync(path, { throwIfNoEntry: false })?.mode ?? 0) & 0o077,
  );
  return [
    loose.length > 0
      ? warn("File modes", "other users have access to our state", `Run: chmod go= ${loose.map(shellWord).join(" ")}`)
      : ok("File modes", "owner only"),
  ];
}

export async function checkHub(home: Home, config: Config): Promise<Finding[]> {
  try {
    const status = await withRunningHub((hub) => hub.call("status", {}), home);
    const configFaults = [loadConfig(home).fault ?? "", ...unknownRouteSources(config)];
    const findings = status ? checkStatus(status, configFaults) : await checkWithoutHub(home, config);
    const hints = unknownRouteTargets(
      config,
      status?.sessions.map(({ name }) => name),
    );
    return [...findings, ...hints.map((fix) => warn("Routes", "one has nowhere to go now", fix))];
  } catch (error) {
    if (error instanceof VersionSkew) return [fail("Versions", "the hub is from another release", error.message)];
    throw error;
  }
}

const listEvents = (state: string): string => `List them with: switchboard events --state ${state}`;

function checkStatus(
  { hub, http, sources, sessions, projects, waiting, parked, approvers, outbox, storageFault, otherFaults }: Status,
  configFaults: string[],
): Finding[] {
  const shownElsewhere = [storageFault, http.fault, ...configFaults];
  const checkSession = ({ name, listening, reason, stalled, standing }: Status["sessions"][number]): Finding => {
    const check = `Session ${name}`;
    if (!listening)
      return warn(
        check,
        `not listening: ${reason}`,
        "For pushes, start it with `switchboard run`, not under -p or in an editor. It can still call the inbox tool.",
      );
    return stalled
      ? warn(
          check,
          standing,
          "If it is not just busy, Claude Code has not registered the channel: see its start-up notice.",
        )
      : ok(check, standing);
  };
  return [
    storageFault ? fail("Hub", "it cannot store anything", storageFault) : ok("Hub", `${hub.version}, pid ${hub.pid}`),
    ...otherFaults
      .filter((fault) => !shownElsewhere.includes(fault))
      .map((fault) => fail("Hub", "it has a fault", fault)),
    http.url ? ok("Port", http.url) : fail("Port", "not listening", http.fault ?? "Fix the config."),
    ...sources.map(({ name, detail = "connecting", fault, trouble, last }) => {
      const [check, text] = [`Source ${name}`, [trouble, detail, last?.text].filter(Boolean).join("; ")];
      if (fault) return fail(check, "not working", fault);
      if (trouble === "muted") return warn(check, text, `To end that: switchboard mute ${name} off`);
      const show = last?.run ? `runs show ${last.run}` : `events show ${last?.event}`;
      return trouble ? warn(check, text, `See: switchboard ${show}`) : ok(check, text);
    }),
    ...outbox.problems.map((failure) =>
      warn("Outbox", failure, "See that the chat still exists, and has not blocked the bot."),
    ),
    ...waiting.map(({ n, why }) => warn("Waiting", `${count(n, "event")}: ${why}`, listEvents("queued"))),
    ...parked.map(({ n, why }) => warn("Parked", `${count(n, "event")}: ${why}`, listEvents("parked"))),
    approvers > 0
      ? ok("Approvers", count(approvers, "approver"))
      : warn(
          "Approvers",
          "nobody can answer prompts remotely",
          "Add --approver to `sender add`, `pair` or `access allow`.",
        ),
    // A project's fault is among the faults above.
    ...projects.flatMap(({ name, standing, trouble }) => (trouble ? [] : ok(`Project ${name}`, standing))),
    ...projects.flatMap(({ name, notes }) => notes.map((note) => warn(`Project ${name}`, "its confinement", note))),
    ...(sessions.length + projects.length > 0
      ? sessions.map(checkSession)
      : [
          warn(
            "Sessions",
            "none is running",
            "Start one with `switchboard run`, or let the hub start them: switchboard project add",
          ),
        ]),
  ];
}

async function checkWithoutHub(home: Home, { http, sources }: Config): Promise<Finding[]> {
  // Each of these throws what would keep a hub from starting.
  checkWritable(home);
  openSqlite(":memory:").close();
  readVersion(home.database, MIGRATIONS.length);

  const probe = createServer().listen(http.port, http.host);
  const isFree = await once(probe, "listening").then(
    () => true,
    () => false,
  );
  probe.close();
  const secrets = { ...readSecrets(home), ...process.env };
  return [
    warn(
      "Hub",
      "not running, so connections and approvers are not checked",
      "Run `switchboard restart`, or `switchboard service install` to start it at login.",
    ),
    isFree
      ? ok("Port", `${http.port} is free`)
      : fail("Port", `${http.port} is in use by another program`, `Free it, or set http.port in ${home.config}.`),
    ...Object.entries(sources).map(([name, entry]) => {
      const unset = manifestOf(entry)
        .secrets?.(entry)
        .find((choices) => !choices.some((variable) => secrets[variable]));
      if (!unset) return ok(`Source ${name}`, "configured");
      return fail(
        `Source ${name}`,
        "it has no secret",
        unset[0] ? `Add ${unset[0]}=... to ${home.secrets}` : `Set "secretEnv" in ${home.config}.`,
      );
    }),
  ];
}
