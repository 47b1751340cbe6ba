import { isContainer, writePayload } from "../../../base/index.ts";
import type { WebhookOptions } from "../manifest.ts";
import type { Provider, Reading } from "../provider.ts";
import { customProof, standardWebhooks } from "../request/verify.ts";
import { type Fields, passage, words } from "../summary/fields.ts";
import { outline } from "../summary/outline.ts";

/** Where services usually name the kind of event. */
const KIND_HEADERS = [
  ...["x-event-key", "ce-type", "x-event-type", "x-event-name", "x-webhook-event"],
  ...["circleci-event-type", "x-buildkite-event", "x-shopify-topic"],
];
const KIND_FIELDS = [
  ...["type", "event", "event_type", "eventType", "webhookEvent", "eventKey", "event_name", "eventName"],
  ...["detail-type", "event.type"],
];

export const standard: Provider = {
  verify: standardWebhooks,
  proof: "the webhook-id, webhook-timestamp (from the last 5 minutes) and webhook-signature headers",
  idHeaders: ["webhook-id", "svix-id"],
  read: readAnything,
};

export const webhook: Provider = {
  verify: customProof,
  proof: 'the secret or an HMAC in the configured "header", or with none configured, a bearer token or basic password',
  takesPassword: ({ header }) => !header,
  kindHeaders: KIND_HEADERS,
  idHeaders: ["idempotency-key", "webhook-id", "x-delivery-id"],
  read: readAnything,
};

function readAnything(body: Fields, named: string, { template }: WebhookOptions): Reading {
  const kindField = named ? undefined : KIND_FIELDS.find((path) => body.text(path));
  // We cannot know that this service's "ping" means nothing, so it is delivered.
  const kind = (named || (kindField ? body.text(kindField) : "event")).replace(/^ping$/, "ping.received");
  if (typeof body.value === "string" && body.value.trim()) return { kind, lines: [body.value] };
  if (template) return { kind, lines: [fill(template, body)] };
  const { title, lines, link } = outline(body, kindField ? [kindField] : [], true);
  const heading = title ? `${words("Webhook", kind === "event" ? "" : kind)}: ${title}` : words("Webhook", kind);
  return { kind, link, lines: [heading, ...lines] };
}

function fill(template: string, body: Fields): string {
  return template.replace(/\{\{\s*([^{}\s]+)\s*\}\}/g, (_match, path: string) => {
    // A form's field may be named `job.name` or `job[name]` as a whole.
    const value = isContainer(body.value) && Object.hasOwn(body.value, path) ? body.value[path] : body.at(path).value;
    if (value === undefined || value === null) return `(no ${path})`;
    return passage(isContainer(value) ? writePayload(value) : String(value));
  });
}
