import { createHash, createHmac, timingSafeEqual } from "node:crypto";
import { MINUTE, SECOND } from "../../base/units.ts";
import type { Fields } from "./fields.ts";
import type { WebhookOptions } from "./options.ts";

export interface Delivery {
  /** "" if it is absent. */
  header(name: string): string;
  raw: Uint8Array;
  /** The `payload` field of a form-encoded body. */
  formPayload?: string;
  /** Parses the body. Call it only once the signature holds. */
  fields(): Fields;
  now: number;
  options: WebhookOptions;
}

export type Verifier = (delivery: Delivery, secret: string) => boolean;

const FRESH_MS = 5 * MINUTE;

/** In constant time, whatever the lengths. */
export function same(a: string, b: string): boolean {
  const digest = (text: string): Buffer => createHash("sha256").update(text).digest();
  return timingSafeEqual(digest(a), digest(b));
}

function hmac(key: string | Buffer, prefix: string, body: Uint8Array | string, algorithm = "sha256"): Buffer {
  return createHmac(algorithm, key).update(prefix).update(body).digest();
}

/** The values of `label` in a header such as `t=1,v1=ab,v1=cd`. */
function labelled(header: string, label: string): string[] {
  return header
    .split(",")
    .flatMap((entry) => (entry.trim().startsWith(`${label}=`) ? entry.trim().slice(label.length + 1) : []));
}

function matchesHex(candidates: string[], digest: Buffer): boolean {
  return candidates.some((candidate) => same(candidate.toLowerCase(), digest.toString("hex")));
}

function isFresh(seconds: string, now: number): boolean {
  return /^\d{1,12}$/.test(seconds) && Math.abs(now - Number(seconds) * SECOND) <= FRESH_MS;
}

export function anyOf(...verifiers: Verifier[]): Verifier {
  return (delivery, secret) => verifiers.some((verify) => verify(delivery, secret));
}

/** A hex HMAC of the body: the whole header, or the entries with `label`. */
export function signedBody(name: string, label?: string): Verifier {
  return ({ header, raw }, secret) =>
    matchesHex(label ? labelled(header(name), label) : [header(name)], hmac(secret, "", raw));
}

/** Gitea and Forgejo sign the JSON, even when they send it in a form. */
export function signedJson(name: string): Verifier {
  return ({ header, raw, formPayload }, secret) => matchesHex([header(name)], hmac(secret, "", formPayload ?? raw));
}

export function plainSecret(name: string): Verifier {
  return ({ header }, secret) => same(header(name), secret);
}

/** The secret as a bearer token, a basic password, or the whole of `user:password`. */
export const authorization: Verifier = ({ header }, secret) => {
  const [, scheme = "", value = ""] = /^(bearer|basic) +(.+)$/i.exec(header("authorization")) ?? [];
  if (scheme.toLowerCase() !== "basic") return same(value, secret);
  const pair = Buffer.from(value, "base64").toString();
  return same(pair, secret) || same(pair.slice(pair.indexOf(":") + 1), secret);
};

export const standardWebhooks: Verifier = ({ header, raw, now }, secret) => {
  const field = (name: string): string => header(`webhook-${name}`) || header(`svix-${name}`);
  const key = Buffer.from(secret.replace(/^whsec_/, ""), "base64");
  // A secret that is not base64 could decode to next to nothing, which anyone could guess.
  if (key.length < 6 || !field("id") || !isFresh(field("timestamp"), now)) return false;
  const expected = `v1,${hmac(key, `${field("id")}.${field("timestamp")}.`, raw).toString("base64")}`;
  return field("signature")
    .split(" ")
    .some((candidate) => same(candidate, expected));
};

export const stripeSignature: Verifier = ({ header, raw, now }, secret) => {
  const [time = ""] = labelled(header("stripe-signature"), "t");
  return isFresh(time, now) && matchesHex(labelled(header("stripe-signature"), "v1"), hmac(secret, `${time}.`, raw));
};

export const grafanaSignature: Verifier = ({ header, raw, now, options }, secret) => {
  const time = options.timestampHeader && header(options.timestampHeader);
  if (time !== undefined && !isFresh(time, now)) return false;
  return matchesHex(
    [header(options.header ?? "x-grafana-alerting-signature")],
    hmac(secret, time ? `${time}:` : "", raw),
  );
};

export const linearSignature: Verifier = (delivery, secret) =>
  signedBody("linear-signature")(delivery, secret) &&
  Math.abs(delivery.now - Number(delivery.fields().text("webhookTimestamp"))) <= MINUTE;

/** An HMAC in the configured header, as hex or base64, with or without a label such as `sha256=`. */
export const customSignature: Verifier = (delivery, secret) => {
  const { header, raw, options } = delivery;
  if (!options.header) return authorization(delivery, secret);
  const digest = hmac(secret, "", raw, options.algorithm);
  const candidates = header(options.header)
    .split(",")
    .map((entry) => entry.trim().replace(/^\w{1,9}=(?=[^=])/, ""));
  return matchesHex(candidates, digest) || candidates.some((candidate) => same(candidate, digest.toString("base64")));
};
