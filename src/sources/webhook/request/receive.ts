import { createHash, randomUUID } from "node:crypto";
import { KIB, LARGE_BYTES } from "../../../base/index.ts";
import type { WebhookRequest } from "../../source.ts";
import type { Cause } from "../health.ts";
import { type Delivery, type Interpreted, interpret, providerOf } from "../interpret.ts";
import type { WebhookOptions } from "../manifest.ts";
import type { ReadOptions } from "../provider.ts";
import { parseBody } from "./body.ts";
import { bestOf, type Verdict } from "./verify.ts";

/** A large body of plain text would be stored twice, as the event's text and as its payload. Only the latter is whole. */
const MAX_TEXT_LENGTH = 256 * KIB;
/** Ids that a service shows its users, but may give to several deliveries. */
const SHARED_ID_HEADERS = ["x-gitlab-event-uuid", "x-request-uuid", "ce-id"];

type Request = Pick<WebhookRequest, "headers" | "body">;
type Arriving = Pick<Request, "headers"> & Partial<Request>;

/** Checks a request's proof against each secret. It can be called before the body has arrived. */
export function verifyRequest(options: WebhookOptions, secrets: string[], given: Arriving, now: number): Verdict {
  const { headers, body } = given;
  const header = (name: string): string => headers.get(name) ?? "";
  const request = { header, body: body && asBuffer(body), now, options };
  return bestOf(secrets.map((secret) => providerOf(options.type).verify(request, secret)));
}

/** The answer is the same whatever was wrong, as the caller may be anyone. `cause` is for the audit log, and is not sent. */
export function unauthorized(options: WebhookOptions, cause: string): Response {
  const { proof, takesPassword } = providerOf(options.type);
  const error = `Not verified. This source needs ${proof}, with the same secret at both ends.`;
  const challenge = takesPassword?.(options) && { "www-authenticate": 'Basic realm="switchboard", charset="UTF-8"' };
  const headers = { "content-type": "application/json", ...challenge };
  return Object.assign(new Response(`${JSON.stringify({ error })}\n`, { status: 401, headers }), { cause });
}

export function causeOf(verdict: Verdict, options: WebhookOptions, headers: Headers): Cause {
  if (verdict === "stale")
    return { text: "The signed time is too far from ours: check this machine's clock.", origin: "plausible" };
  if (verdict === "wrong") {
    const text = `The secret does not match: give the service the value of ${options.secretEnv?.join(" or ")}, and check that no proxy changes the body.`;
    return { text, origin: "plausible" };
  }
  return {
    text: `They lack ${providerOf(options.type).proof}: set the secret in the service, and check this source's type.`,
    origin: kindHeaderOf(options, headers) ? "plausible" : "stray",
  };
}

/** The header that names the kind of event, or "". */
function kindHeaderOf({ type, kindHeader }: WebhookOptions, headers: Headers): string {
  return firstHeader(headers, kindHeader ? [kindHeader] : providerOf(type).kindHeaders);
}

export function deliveryOf(options: WebhookOptions, { headers, body }: Request): Delivery {
  const payload = parseBody(asBuffer(body), headers.get("content-type") ?? "", Boolean(options.template));
  return { kind: kindHeaderOf(options, headers), payload };
}

/** Reads a request that has been verified. Undefined for a ping. */
export function readRequest(options: ReadOptions, request: Request): Interpreted | undefined {
  const { headers, body } = request;
  const { idHeaders, replayMs } = providerOf(options.type);
  const { kind, payload } = deliveryOf(options, request);
  const interpreted = interpret(options, payload, kind);
  if (!interpreted) return undefined;
  const { event } = interpreted;
  if (body.length > LARGE_BYTES) event.text = event.text.slice(0, MAX_TEXT_LENGTH);
  const id = firstHeader(headers, options.idHeader ? [options.idHeader] : idHeaders);
  const sharedId = id ? "" : firstHeader(headers, SHARED_ID_HEADERS);
  if (id) event.keys.push({ key: `delivery ${id}` });
  // This key lets a search find the event, and makes no other a duplicate.
  if (sharedId) event.keys.push({ key: `delivery ${sharedId} ${randomUUID()}` });
  // Most ids are not signed, so a captured body would otherwise verify again under a new one.
  if (replayMs)
    event.keys.push({ key: `body ${kind} ${createHash("sha256").update(body).digest("base64")}`, keepMs: replayMs });
  return interpreted;
}

function firstHeader(headers: Headers, names: string[] = []): string {
  return names.map((name) => headers.get(name)).find(Boolean) ?? "";
}

const asBuffer = (bytes: Uint8Array): Buffer => Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
