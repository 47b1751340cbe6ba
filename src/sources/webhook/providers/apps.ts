import { isContainer } from "../../../base/json.ts";
import { DAY } from "../../../base/units.ts";
import { excerpt } from "../../../protocol/event.ts";
import { all, BODY_BYTES, commas, dotted, type Fields, words } from "../fields.ts";
import type { WebhookOptions } from "../options.ts";
import type { Provider, Reading } from "../provider.ts";
import { customSignature, linearSignature, standardWebhooks, stripeSignature } from "../verify.ts";

export const linear: Provider = {
  verify: linearSignature,
  proof: "the Linear-Signature header and a webhookTimestamp from the last minute",
  idHeaders: ["linear-delivery"],
  replayMs: DAY,
  read(body) {
    const data = body.at("data");
    const [type, action] = [body.text("type") || "unknown", body.text("action")];
    const key = data.text("identifier", "issue.identifier") || all`${data.text("team.key")}-${data.text("number")}`;
    return {
      kind: dotted(type, action),
      lines: [
        words(
          "Linear",
          type,
          all`${action}d`,
          all`by ${body.text("actor.name", "data.user.name")}`,
          data.has("issue") ? "on" : "",
          key,
          all`"${data.text("title", "issue.title", "name")}"`,
        ),
        commas([
          data.text("state.name"),
          data.text("priorityLabel"),
          all`assigned to ${data.text("assignee.name")}`,
          all`changed ${commas(Object.keys(body.at("updatedFrom").value ?? {}))}`,
        ]),
        data.long("body", BODY_BYTES) || data.long("description", BODY_BYTES),
        all`id ${data.text("issueId", "id")}`,
        body.link("url", "data.url"),
      ],
    };
  },
};

/** Stripe counts these in whole units or thousandths, and every other currency in hundredths. */
const WHOLE_UNITS = "bif clp djf gnf jpy kmf krw mga pyg rwf vnd vuv xaf xof xpf".split(" ");
const THOUSANDTHS = "bhd jod kwd omr tnd".split(" ");

export const stripe: Provider = {
  verify: stripeSignature,
  proof: "a Stripe-Signature header from the last 5 minutes",
  read(body) {
    const object = body.at("data.object");
    const kind = body.text("type") || "unknown";
    const [amount, currency] = [object.text("amount", "amount_due", "amount_total"), object.text("currency")];
    const decimals = WHOLE_UNITS.includes(currency) ? 0 : THOUSANDTHS.includes(currency) ? 3 : 2;
    const money = /^-?\d+$/.test(amount)
      ? all`${(Number(amount) / 10 ** decimals).toFixed(decimals)} ${currency.toUpperCase()}`
      : "";
    const mode = body.at("livemode").value === false ? "test/" : "";
    return {
      kind,
      id: body.text("id"),
      lines: [
        words("Stripe", kind, money, mode && "(test mode)"),
        commas([
          object.text("status"),
          object.text("failure_message", "last_payment_error.message", "reason"),
          object.text("failure_code"),
          all`attempt ${object.text("attempt_count")}`,
        ]),
        commas([
          all`${object.text("object")} ${object.text("id")}`,
          ...["customer", "charge", "payment_intent", "subscription"].map((key) => all`${key} ${object.text(key)}`),
        ]),
        all`https://dashboard.stripe.com/${`${mode}events`}/${body.text("id")}`,
      ],
    };
  },
};

export const standard: Provider = {
  verify: standardWebhooks,
  proof: "the webhook-id, webhook-timestamp (from the last 5 minutes) and webhook-signature headers",
  idHeaders: ["webhook-id", "svix-id"],
  read: (body, _event, options) => readAnything(body, options),
};

export const webhook: Provider = {
  verify: customSignature,
  proof: 'an HMAC in the configured "header", or with none configured, the secret as a bearer token or basic password',
  idHeaders: ["idempotency-key", "webhook-id", "x-delivery-id"],
  read: (body, _event, options) => readAnything(body, options),
};

function readAnything(body: Fields, { template }: WebhookOptions): Reading {
  const kind = body.text("type", "event", "event_type").replace(/^ping$/, "ping.received") || "event";
  const whole = (value: unknown): string => (typeof value === "string" ? value : (JSON.stringify(value) ?? ""));
  const field = (path: string): string => {
    const { value = null } = body.at(path);
    return value === null ? `(no ${path})` : excerpt(whole(value), BODY_BYTES);
  };
  if (typeof body.value === "string" && body.value.trim()) return { kind, lines: [body.value] };
  if (template)
    return { kind, lines: [template.replace(/\{\{\s*([^{}\s]+)\s*\}\}/g, (_match, path: string) => field(path))] };
  const text = whole(body.value);
  const cut = excerpt(text, BODY_BYTES);
  const keys = isContainer(body.value)
    ? commas(
        Object.keys(body.value).map((key) => excerpt(key, 40)),
        20,
      )
    : "";
  return {
    kind,
    lines: [
      words("Webhook", kind),
      cut,
      cut.endsWith("…") ? words("get_event has the rest.", all`Fields: ${keys}`) : "",
    ],
  };
}
