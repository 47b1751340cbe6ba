import { Refusal } from "../base/errors.ts";
import { DAY, describeDuration, HOUR, MINUTE, SECOND } from "../base/units.ts";
import { callHub } from "./client.ts";
import { print } from "./output.ts";

const UNITS: Record<string, number> = { s: SECOND, m: MINUTE, h: HOUR, d: DAY };

export async function mute(given: string, duration: string): Promise<void> {
  const ms = /^\s*off\s*$/i.test(duration) ? 0 : readDuration(duration);
  const { source } = await callHub("mute", { source: given, ms });
  print(
    ms > 0
      ? `${source} is muted for ${describeDuration(ms)}. Its events are stored, and are delivered when that ends. Urgent ones still get through.`
      : `${source} is not muted.`,
  );
}

function readDuration(text: string): number {
  const [, n, unit = ""] =
    /^\s*(\d+(?:\.\d+)?)\s*(s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?)\s*$/i.exec(text) ?? [];
  const ms = Number(n) * (UNITS[unit.charAt(0).toLowerCase()] ?? Number.NaN);
  // A mute that is forgotten must end by itself.
  if (ms > 0 && ms <= 7 * DAY) return ms;
  throw new Refusal(
    "invalid",
    `"${text}" is not a time of up to 7 days. Give a number and its unit, such as 30m, 2h or 1d, or else off.`,
  );
}
