import { spawn } from "node:child_process";
import { once } from "node:events";
import { rmSync, writeFile } from "node:fs";
import { makeNewFilesPrivate, withUsersUmask } from "../base/process.ts";
import { createHome, findHome } from "../config/home.ts";
import { proxyVariables } from "../config/secrets.ts";
import { takeLock } from "../hub/db/lock.ts";
import { CLI_PATH, DETACHED_VARIABLE, EXIT_ALREADY_RUNNING, launchHub, readHubPid } from "../link/connect.ts";

/** `dryRun` only loads the code. A running hub uses it to learn whether an upgraded package is whole. */
export async function hub({ background, dryRun }: { background?: boolean; dryRun?: boolean }): Promise<void> {
  if (dryRun) {
    await import("./hub/serve.ts");
    return (await import("./hub/upgrade.ts")).loadDependencies();
  }
  const home = findHome();
  createHome(home);
  makeNewFilesPrivate();
  const unlock = takeLock(home.lock);
  if (!unlock) {
    const advice = "See it with `switchboard status`, or end it with `switchboard stop`.";
    if (!background) console.error(`A hub is already running for ${home.root}. ${advice}`);
    process.exit(EXIT_ALREADY_RUNNING);
  }
  // The pid only improves a message, so a full disk is no reason to stop.
  await new Promise((done) => writeFile(home.pid, `${process.pid}\n`, done));

  const { [DETACHED_VARIABLE]: isDetached, ...givenEnv } = process.env;
  delete process.env[DETACHED_VARIABLE];
  // HTTP clients read these as they load, so the hub's code is imported afterwards.
  Object.assign(process.env, proxyVariables(home, givenEnv));
  const next = await (await import("./hub/serve.ts")).serve(home, { background });
  if (readHubPid(home) === process.pid) rmSync(home.pid);
  unlock();

  if (next === "restart" && !isDetached) process.exit(await withUsersUmask(() => runSuccessor(givenEnv)));
  if (next === "restart") withUsersUmask(() => launchHub(home, givenEnv));
  process.exit(0);
}

/** A terminal or a service manager watches this process, so it stays, and passes on signals and the exit code. */
async function runSuccessor(env: NodeJS.ProcessEnv): Promise<number> {
  const child = spawn(process.execPath, [CLI_PATH, ...process.argv.slice(2)], { env, stdio: "inherit" });
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const) process.on(signal, () => child.kill(signal));
  const [code] = await once(child, "exit");
  return code ?? 1;
}
