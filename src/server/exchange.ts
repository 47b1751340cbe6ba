import type { ServerResponse } from "node:http";
import type { HttpBindings } from "@hono/node-server";
import type { Context } from "hono";
import { Refusal, type RefusalKind } from "../base/index.ts";
import type { Log } from "../hub/home/log.ts";

export type Env = { Bindings: HttpBindings };
export type Exchange = Context<Env>;

const STATUS = {
  invalid: 400,
  unauthenticated: 401,
  forbidden: 403,
  "not-found": 404,
  conflict: 409,
  "too-large": 413,
  unavailable: 503,
} as const satisfies Record<RefusalKind, number>;

/** A refusal that only HTTP has a name for. */
export class HttpRefusal extends Refusal {
  constructor(
    readonly status: 408 | 415,
    message: string,
  ) {
    super("invalid", message);
  }
}

/** A JSON answer, before it is written. */
export type Answer = [value: unknown, status?: number, headers?: Record<string, string>];

/** With a line end, so that it reads well under curl. */
const toLine = (value: unknown): string => `${JSON.stringify(value)}\n`;

export function json(...[value, status = 200, headers]: Answer): Response {
  return new Response(toLine(value), { status, headers: { "content-type": "application/json", ...headers } });
}

/** As `json`, for a request that does not go through Hono. */
export function writeJson(response: ServerResponse, [value, status = 200, headers]: Answer): void {
  const body = toLine(value);
  const length = Buffer.byteLength(body);
  response.writeHead(status, { "content-type": "application/json", "content-length": length, ...headers }).end(body);
}

export function describeError(log: Log, error: unknown): Answer {
  if (!(error instanceof Refusal)) {
    log.error(error);
    return [{ error: "The hub failed at this request. Its log says why." }, 500];
  }
  const { kind, message } = error;
  const status = error instanceof HttpRefusal ? error.status : STATUS[kind];
  return [{ error: message }, status, kind === "unavailable" ? { "retry-after": "30" } : undefined];
}

/** Fires when the caller has gone. */
export function whileConnected({ env: { outgoing } }: Pick<Exchange, "env">): AbortController {
  const controller = new AbortController();
  if (outgoing.destroyed) controller.abort();
  outgoing.once("close", () => controller.abort());
  return controller;
}
