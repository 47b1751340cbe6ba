import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, openSync, readFileSync, statSync } from "node:fs";
import { connect, type Socket } from "node:net";
import { setTimeout as delay } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { attempt, codeOf, describeDuration, MINUTE, type Refusal, SECOND, unavailable } from "../base/index.ts";
import { isRunning } from "../base/process.ts";
import { checkSocketFolder, createHome, type Home } from "../config/home.ts";
import { type Methods, type ParamsOf, Peer, type ResultOf } from "./peer.ts";
import { OUR_VERSIONS } from "./versions.ts";

/** The built command. Every chunk of the build lies beside it. */
export const CLI_PATH: string = fileURLToPath(new URL("./cli.js", import.meta.url));

/** The exit code of `switchboard hub` when another hub holds the lock. */
export const EXIT_ALREADY_RUNNING = 3;

/** Set for a hub that no terminal or service manager watches. */
export const DETACHED_VARIABLE = "SWITCHBOARD_DETACHED";

const START_TIMEOUT_MS = 25 * SECOND;
const RESPAWN_AFTER_MS = 1.5 * SECOND;
const POLL_MS = 25;
const NOBODY_THERE = ["ENOENT", "ECONNREFUSED", "ECONNRESET", "EAGAIN"];

/** A connection to the hub, or undefined if none runs. */
export async function connectIfRunning(home: Home): Promise<Socket | undefined> {
  checkSocketFolder(home);
  const socket = connect(home.socket);
  try {
    await once(socket, "connect");
    return socket;
  } catch (error) {
    if (NOBODY_THERE.includes(codeOf(error) ?? "")) return undefined;
    throw error;
  }
}

/** A connection to the hub, which is started if need be. Any number of processes may race here: the lock picks one. */
export async function connectOrStart(home: Home): Promise<Socket> {
  const deadline = performance.now() + START_TIMEOUT_MS;
  let launch: Launch | undefined;
  while (performance.now() < deadline) {
    const socket = await connectIfRunning(home);
    if (socket) {
      launch?.withdrawIfBeaten();
      return socket;
    }
    if (launch?.failure) throw unavailable(`The hub could not start. ${launch.failure}`);
    // The hub that held the lock may have been on its way out.
    if (!launch || performance.now() - (launch.endedAt ?? Infinity) > RESPAWN_AFTER_MS) launch = launchHub(home);
    await delay(POLL_MS);
  }
  throw notAnswering(home, START_TIMEOUT_MS);
}

interface Launch {
  endedAt?: number;
  failure?: string;
  /** Ends it if another hub runs. It may still be loading, and would otherwise start once that hub is stopped. */
  withdrawIfBeaten(): void;
}

/** Starts a hub that outlives this process. */
export function launchHub(home: Home, env = process.env): Launch {
  createHome(home);
  const log = openSync(home.log, "a", 0o600);
  const logStart = statSync(home.log).size;
  const child = spawn(process.execPath, [CLI_PATH, "hub", "--background"], {
    cwd: home.root,
    env: { ...env, SWITCHBOARD_HOME: home.root, [DETACHED_VARIABLE]: "1" },
    detached: true,
    windowsHide: true,
    stdio: ["ignore", "ignore", log],
  });
  closeSync(log);
  child.unref();
  const launch: Launch = {
    withdrawIfBeaten() {
      if ((readHubPid(home) ?? child.pid) !== child.pid) child.kill();
    },
  };
  child.on("error", (error) => {
    launch.failure = error.message;
  });
  child.on("exit", (code) => {
    launch.endedAt = performance.now();
    if (!code || code === EXIT_ALREADY_RUNNING) return;
    const said = readFileSync(home.log).subarray(logStart).toString().trim().slice(-1000);
    launch.failure = said || "It could write no log, so the disk may be full. Run `switchboard hub` to see why.";
  });
  return launch;
}

/** How long the hub may be silent during a call. Others may be large jobs, such as dropping a million events. */
const SILENCE_SECONDS: Record<string, number> = { greet: 8, stop: 8, status: 15, tool: 15 };
const OTHER_SILENCE_SECONDS = 120;
/** For a call that goes on while the hub answers others, such as a download. */
const LONGEST_CALL_MS = 15 * MINUTE;
const PING_MS = SECOND;

/** A client's end of the link. No call waits for ever on a hub that is frozen. */
export class HubLink<Remote extends Methods> extends Peer<Remote> {
  constructor(
    socket: Socket,
    private readonly home: Home,
    methods?: Methods,
  ) {
    super(socket, methods);
  }

  override call<Name extends keyof Remote & string>(
    name: Name,
    params: ParamsOf<Remote[Name]>,
  ): Promise<ResultOf<Remote[Name]>> {
    const limit = (SILENCE_SECONDS[name] ?? OTHER_SILENCE_SECONDS) * SECOND;
    return new Promise((resolve, reject) => {
      // Time is counted in ticks, so that a pause of this process is not blamed on the hub.
      let silentMs = 0;
      let totalMs = 0;
      const timer = setInterval(() => {
        if (silentMs === 0)
          void this.#ping().then(() => {
            silentMs = 0;
          });
        silentMs += PING_MS;
        totalMs += PING_MS;
        if (silentMs < limit && totalMs < LONGEST_CALL_MS) return;
        clearInterval(timer);
        const caution = ["greet", "status"].includes(name) ? "" : " If it wakes, it may still carry out this request.";
        reject(notAnswering(this.home, silentMs < limit ? totalMs : limit, caution));
      }, PING_MS);
      const calling = super.call(name, params);
      calling.then(resolve, reject).finally(() => clearInterval(timer));
    });
  }

  /** A hub of any release answers a greeting at once. */
  #ping(): Promise<unknown> {
    return super.call("greet", { versions: OUR_VERSIONS } as ParamsOf<Remote["greet"]>).catch(() => {});
  }
}

/** The process id that the last hub left in the home, if that process is running. */
export function readHubPid(home: Home): number | undefined {
  const pid = Number(attempt(() => readFileSync(home.pid, "utf8")));
  return isRunning(pid) ? pid : undefined;
}

export function notAnswering(home: Home, ms: number, caution = ""): Refusal {
  const pid = readHubPid(home);
  const silence = `The hub${pid ? ` (pid ${pid})` : ""} has not answered for ${describeDuration(ms)}.`;
  return unavailable(`${silence}${caution} ${remedyFor(home, pid)}`);
}

export function remedyFor(home: Home, pid: number | undefined): string {
  const kill = process.platform === "win32" ? `taskkill /F /PID ${pid}` : `kill -9 ${pid}`;
  const remedy = `If that lasts, end ${pid ? `it with \`${kill}\`` : "its process"} and run \`switchboard restart\`.`;
  return `${remedy} Nothing that it accepted is lost. Its log is ${home.log}.`;
}
