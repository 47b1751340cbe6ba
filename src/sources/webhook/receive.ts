import { createHash } from "node:crypto";
import { Refusal } from "../../base/errors.ts";
import { jsonOrText } from "../../base/json.ts";
import type { IncomingEvent, WebhookRequest } from "../source.ts";
import { Fields } from "./fields.ts";
import { interpret } from "./interpret.ts";
import type { WebhookOptions } from "./options.ts";
import { providerOf } from "./providers/index.ts";

/** Verifies a request and reads it. Undefined for a ping. */
export function readRequest(
  options: WebhookOptions,
  secrets: string[],
  { headers, body: raw }: WebhookRequest,
  now: number,
): IncomingEvent | undefined {
  const provider = providerOf(options.type);
  const header = (name: string): string => headers.get(name) ?? "";
  const text = new TextDecoder().decode(raw);
  // By the body, not the Content-Type: curl calls everything a form.
  const formPayload = text.startsWith("payload=") ? (new URLSearchParams(text).get("payload") ?? undefined) : undefined;
  const parse = (): unknown => jsonOrText(formPayload ?? text);

  const delivery = { header, raw, formPayload, now, options, fields: () => new Fields(parse()) };
  if (!secrets.some((secret) => provider.verify(delivery, secret))) {
    throw new Refusal(
      "unauthenticated",
      `Not verified. This source needs ${provider.proof}, with the same secret at both ends.`,
    );
  }
  if (!text.trim()) throw new Refusal("invalid", "The body is empty.");

  const eventHeader = provider.kindHeader ? header(provider.kindHeader) : "";
  const event = interpret(options, parse(), eventHeader);
  const id = (options.idHeader ? [options.idHeader] : (provider.idHeaders ?? [])).map(header).find(Boolean);
  if (id) event?.keys?.push({ key: `delivery ${id}` });
  // Most ids are not signed, so a captured body would otherwise verify again under a new one.
  if (provider.replayMs) {
    event?.keys?.push({
      key: `body ${eventHeader} ${createHash("sha256").update(raw).digest("base64")}`,
      keepMs: provider.replayMs,
    });
  }
  return event;
}
