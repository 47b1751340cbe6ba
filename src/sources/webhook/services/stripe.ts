import type { Provider } from "../provider.ts";
import { signedTimeAndBody } from "../request/verify.ts";
import { all, commas, type Fields, words } from "../summary/fields.ts";
import { outline } from "../summary/outline.ts";

/** Stripe counts these in whole units or thousandths, and every other currency in hundredths. */
const WHOLE_UNITS = "bif clp djf gnf jpy kmf krw mga pyg rwf vnd vuv xaf xof xpf".split(" ");
const THOUSANDTHS = "bhd jod kwd omr tnd".split(" ");

/** Events that may move only a part of the amount, and the field that holds the running total of such parts. */
const PARTS: Record<string, string> = {
  "charge.refunded": "amount_refunded",
  "application_fee.refunded": "amount_refunded",
  "charge.captured": "amount_captured",
  "payment_intent.succeeded": "amount_received",
  "transfer.reversed": "amount_reversed",
};

export const stripe: Provider = {
  verify: signedTimeAndBody("stripe-signature", "t", "v1"),
  proof: "a Stripe-Signature header from the last 5 minutes",
  read(body) {
    const object = body.at("data.object");
    const kind = body.text("type") || "unknown";
    const amount = describeAmount(body.at("data"), kind);
    const mode = body.at("livemode").value === false ? "test/" : "";
    const related = ["customer", "charge", "payment_intent", "subscription"];
    return {
      kind,
      key: all`id ${body.text("id")}`,
      subject: object.text("id"),
      lines: [
        words("Stripe", kind, amount, mode && "(test mode)"),
        commas([
          object.text("status"),
          object.text("failure_message", "last_payment_error.message", "reason"),
          object.text("failure_code"),
          all`attempt ${object.text("attempt_count")}`,
          all`changed ${commas(body.at("data.previous_attributes").keys())}`,
        ]),
        commas([
          all`${object.text("object")} ${object.text("id")}`,
          ...related.map((key) => all`${key} ${object.text(key)}`),
        ]),
        ...(amount ? [] : outline(object.value ? object : body, ["id", "object", "status", "type", ...related]).lines),
      ],
      link: all`https://dashboard.stripe.com/${`${mode}events`}/${body.text("id")}`,
    };
  },
};

function describeAmount(data: Fields, kind: string): string {
  const currency = data.text("object.currency");
  const decimals = WHOLE_UNITS.includes(currency) ? 0 : THOUSANDTHS.includes(currency) ? 3 : 2;
  const money = (units: number): string => all`${(units / 10 ** decimals).toFixed(decimals)} ${currency.toUpperCase()}`;
  const given = data.text("object.amount", "object.amount_due", "object.amount_total");
  if (!/^-?\d+$/.test(given)) return "";
  const whole = Number(given);
  const field = Object.hasOwn(PARTS, kind) && PARTS[kind];
  const soFar = field ? data.number(`object.${field}`) : 0;
  const part = soFar - data.number(`previous_attributes.${field}`);
  if (!soFar || part === whole) return money(whole);
  return words(all`${money(part)} of ${money(whole)}`, part === soFar ? "" : all`(${money(soFar)} in all)`);
}
