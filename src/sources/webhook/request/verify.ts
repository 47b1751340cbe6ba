import { createHash, createHmac, timingSafeEqual } from "node:crypto";
import { jsonOrText, MINUTE, SECOND } from "../../../base/index.ts";
import type { WebhookOptions } from "../manifest.ts";
import { Fields } from "../summary/fields.ts";
import { formPayload } from "./body.ts";

export interface Unverified {
  /** "" if it is absent. */
  header(name: string): string;
  /** Left out while only the headers have arrived. */
  body?: Buffer;
  now: number;
  options: WebhookOptions;
}

/** From best to worst. "needs-body": the headers are in order, and the body will decide. */
const VERDICTS = ["verified", "needs-body", "stale", "wrong", "missing"] as const;
export type Verdict = (typeof VERDICTS)[number];

export type Verifier = (request: Unverified, secret: string) => Verdict;

const FRESH_MS = 5 * MINUTE;
/** What an HMAC looks like, from SHA-1 in base64 to SHA-512 in hex. */
const DIGEST = /^[a-z\d+/]{27,128}={0,2}$/i;

export function bestOf(verdicts: Verdict[]): Verdict {
  return VERDICTS.find((verdict) => verdicts.includes(verdict)) ?? "missing";
}

export function anyOf(...verifiers: Verifier[]): Verifier {
  return (request, secret) => bestOf(verifiers.map((verify) => verify(request, secret)));
}

/** In constant time, whatever the lengths. */
function same(a: string, b: string): boolean {
  const digest = (text: string): Buffer => createHash("sha256").update(text).digest();
  return timingSafeEqual(digest(a), digest(b));
}

function checkSecret(given: string, secret: string): Verdict {
  return !given ? "missing" : same(given, secret) ? "verified" : "wrong";
}

interface Signing {
  key: string | Buffer;
  /** What is signed before the body. */
  prefix?: string;
  /** The signed time in epoch seconds, where there must be one. */
  time?: string;
  algorithm?: string;
}

/** Whether one of `signatures` is the HMAC of the body, in hex or base64. */
function checkHmac({ body, now }: Unverified, signatures: string[], signing: Signing): Verdict {
  const { key, prefix = "", time, algorithm = "sha256" } = signing;
  if (!signatures.some(Boolean) || time === "") return "missing";
  const candidates = signatures.filter((signature) => DIGEST.test(signature));
  if (candidates.length === 0) return "wrong";
  if (time && !(/^\d{1,12}$/.test(time) && Math.abs(now - Number(time) * SECOND) <= FRESH_MS)) return "stale";
  if (!body) return "needs-body";
  const digest = createHmac(algorithm, key).update(prefix).update(body).digest();
  const matches = (candidate: string): boolean =>
    same(candidate.toLowerCase(), digest.toString("hex")) || same(candidate, digest.toString("base64"));
  return candidates.some(matches) ? "verified" : "wrong";
}

/** The values of `label` in a header such as `t=1,v1=ab,v1=cd`. */
function labelled(header: string, label: string): string[] {
  const entries = header.split(",").map((entry) => entry.trim());
  return entries.flatMap((entry) => (entry.startsWith(`${label}=`) ? entry.slice(label.length + 1) : []));
}

/** An HMAC of the body: the whole header, or the entries with `label`. */
export function signedBody(name: string, label?: string): Verifier {
  return (request, key) =>
    checkHmac(request, label ? labelled(request.header(name), label) : [request.header(name)], { key });
}

/** A header with a time, and an HMAC of that time, a dot and the body. */
export function signedTimeAndBody(name: string, timeLabel: string, label: string): Verifier {
  return (request, key) => {
    const [time = ""] = labelled(request.header(name), timeLabel);
    return checkHmac(request, labelled(request.header(name), label), { key, time, prefix: `${time}.` });
  };
}

export const plainSecret =
  (name: string): Verifier =>
  ({ header }, secret) =>
    checkSecret(header(name), secret);

/** The secret as a bearer token, a basic password, or the whole of `user:password`. */
export const authorization: Verifier = ({ header }, secret) => {
  const [, scheme = "", value = ""] = /^(bearer|basic) +(.+)$/i.exec(header("authorization")) ?? [];
  if (scheme.toLowerCase() !== "basic") return checkSecret(value, secret);
  const pair = Buffer.from(value, "base64").toString();
  return bestOf([pair, pair.slice(pair.indexOf(":") + 1)].map((given) => checkSecret(given, secret)));
};

/** Gitea and Forgejo sign the JSON, even when they send it in a form. */
export const giteaSignature: Verifier = (request, key) => {
  const { header, body } = request;
  const signatures = [header("x-gitea-signature"), header("x-forgejo-signature")];
  return checkHmac({ ...request, body: body && (formPayload(body) ?? body) }, signatures, { key });
};

export const standardWebhooks: Verifier = (request, secret) => {
  const field = (name: string): string => request.header(`webhook-${name}`) || request.header(`svix-${name}`);
  if (!field("id") || !field("signature")) return "missing";
  const key = Buffer.from(secret.replace(/^whsec_/, ""), "base64");
  // A secret that is not base64 could decode to next to nothing, which anyone could guess.
  if (key.length < 6) return "wrong";
  const entries = field("signature").split(" ");
  const signatures = entries.flatMap((entry) => (entry.startsWith("v1,") ? entry.slice(3) : []));
  const time = field("timestamp");
  return checkHmac(request, signatures, { key, time, prefix: `${field("id")}.${time}.` });
};

export const grafanaSignature: Verifier = (request, key) => {
  const { header, options } = request;
  const time = options.timestampHeader && header(options.timestampHeader);
  const signature = header(options.header ?? "x-grafana-alerting-signature");
  return checkHmac(request, [signature], { key, time, prefix: time && `${time}:` });
};

/** Linear puts its time in the body, which is parsed only once the signature holds. */
export const linearSignature: Verifier = (request, secret) => {
  const verdict = signedBody("linear-signature")(request, secret);
  if (verdict !== "verified") return verdict;
  const time = new Fields(jsonOrText(new TextDecoder().decode(request.body))).number("webhookTimestamp");
  return Math.abs(request.now - time) <= MINUTE ? "verified" : "stale";
};

/** The configured header holds the secret itself, Buildkite's signature, or an HMAC with or without a label. */
export const customProof: Verifier = (request, key) => {
  const { header: name, algorithm } = request.options;
  if (!name) return authorization(request, key);
  const entries = request.header(name).split(",");
  const signatures = entries.map((entry) => entry.trim().replace(/^\w{1,9}=(?=[^=])/, ""));
  return bestOf([
    plainSecret(name)(request, key),
    labelled(request.header(name), "timestamp").length > 0
      ? signedTimeAndBody(name, "timestamp", "signature")(request, key)
      : checkHmac(request, signatures, { key, algorithm }),
  ]);
};
