import { readFileSync } from "node:fs";
import type { Socket } from "node:net";
import type { Refusal } from "../base/errors.ts";
import { attempt, unavailable } from "../base/errors.ts";
import { isRunning } from "../base/process.ts";
import { describeDuration, MINUTE, SECOND } from "../base/units.ts";
import type { Home } from "../config/home.ts";
import { type Methods, type ParamsOf, Peer, type ResultOf } from "./peer.ts";
import { OUR_VERSIONS } from "./versions.ts";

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
