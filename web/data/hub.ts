import { SECOND } from "../../src/base/units.ts";
import type { ParamsOf, ResultOf } from "../../src/link/peer.ts";
import type { ConsoleApi } from "../../src/server/console/api.ts";
import { describeBadInput } from "./errors.ts";
import { keepKey, signInKey } from "./key.ts";
import { Store } from "./store.ts";

export type Name = keyof ConsoleApi;
export type Params<Method extends Name> = ParamsOf<ConsoleApi[Method]>;
export type Result<Method extends Name> = ResultOf<ConsoleApi[Method]>;

/** Longer than the hub waits for a session to confirm a verdict. */
const TIMEOUT_MS = 15 * SECOND;
/** An upload gets more time, for a line as slow as this. */
const BYTES_PER_MS = 20;

export const connection = new Store<"online" | "offline" | "signed-out">("online");

/** The hub gave no answer of its own, so what was asked may or may not have happened. */
export class NoAnswer extends Error {}

/** The hub said no. */
export class Refused extends Error {
  constructor(
    message: string,
    readonly status: number,
  ) {
    super(message);
  }
}

/** Whether the same request may well work in a moment. */
export function isPassing(error: unknown): boolean {
  return error instanceof NoAnswer || (error instanceof Refused && error.status === 503);
}

/** Every request goes through here, so every failure becomes one of the two errors above. */
export async function post<Answer>(path: string, body: BodyInit, bytes = 0): Promise<Answer> {
  const signal = AbortSignal.timeout(TIMEOUT_MS + Math.ceil(bytes / BYTES_PER_MS));
  const headers = { "x-console-key": encodeURIComponent(signInKey()) };
  const response = await fetch(`/console/${path}`, { method: "POST", headers, body, signal }).catch(() => undefined);
  const answer = await response?.json().catch(() => undefined);
  if (response?.ok && answer !== undefined) {
    keepKey();
    connection.set("online");
    return answer;
  }
  if (response && typeof answer?.error === "string") {
    connection.set(response.status === 401 ? "signed-out" : "online");
    throw new Refused(
      describeBadInput(path === "say" ? "The message" : path.replace("api/", ""), answer.error),
      response.status,
    );
  }
  if (response?.status === 413) throw new Refused("A proxy in front of the hub refused this as too large.", 413);
  if (connection.value === "online") connection.set("offline");
  throw new NoAnswer(
    response && !signal.aborted
      ? `Something in front of the hub answered in its place (HTTP ${response.status}). Check the proxy or tunnel.`
      : "The hub did not answer. Check it with `switchboard status`.",
  );
}

export function call<Method extends Name>(name: Method, params: Params<Method>): Promise<Result<Method>> {
  return post(`api/${name}`, JSON.stringify(params));
}
