import { oneOf } from "../base/fields.ts";
import { validate } from "../base/validate.ts";
import { callHub } from "./client.ts";
import { type JsonOption, report } from "./output.ts";

export async function away(given: string, options: JsonOption): Promise<void> {
  const isAway = validate(oneOf("on", "off"), given, "away") === "on";
  const message = await callHub("setAway", { away: isAway });
  report(options, { away: isAway, message }, () => [message]);
}
