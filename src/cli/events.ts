import { oneOf } from "../base/fields.ts";
import { invalid, readPayload, validate, writePayload } from "../base/index.ts";
import { count, DAY, describeDuration, HOUR, MINUTE, SECOND } from "../base/units.ts";
import type { EventDetail } from "../hub/api/events.ts";
import { EVENT_STATES } from "../hub/events/index.ts";
import { excerpt } from "../protocol/event.ts";
import { callHub } from "./client.ts";
import { describeAge, type JsonOption, type ListOptions, listing, print, report, table } from "./output.ts";

const UNITS: Record<string, number> = { s: SECOND, m: MINUTE, h: HOUR, d: DAY };

export async function list(options: ListOptions & { state?: string; source?: string; search?: string }): Promise<void> {
  const { source, search, limit = options.json ? 100_000 : 50 } = options;
  const state = validate(oneOf(...EVENT_STATES).optional(), options.state, "--state");
  const events = await callHub("listEvents", { state, source, search, limit });
  report(options, events, () => {
    const rows = events.map(({ id, state, source, at, summary, reason }) => {
      return [id, state, source, describeAge(at), reason ? `${summary} (${reason})` : summary];
    });
    return listing(rows, `No ${state ? `${state} ` : ""}events.`, ["ID", "STATE", "SOURCE", "AGE", "TEXT"]);
  });
  if (events.length === limit) console.error(`These are the newest ${limit}. --limit shows more.`);
}

/** The event, with all of its payload as JSON text. */
export async function fetchEvent(id: string): Promise<Omit<EventDetail, "payload"> & { payloadText?: string }> {
  const { payload, ...event } = await callHub("showEvent", { id });
  if (!payload) return event;
  let payloadText = payload.text;
  while (payloadText.length < payload.length)
    payloadText += (await callHub("readPayload", { id, offset: payloadText.length })).text;
  return { ...event, payloadText };
}

export async function show(id: string, options: JsonOption): Promise<void> {
  if (options.json) {
    const { payloadText, ...whole } = await fetchEvent(id);
    return console.log(writePayload({ ...whole, payload: payloadText && readPayload(payloadText) }, 2));
  }
  const event = await callHub("showEvent", { id });
  const state = [event.state, event.session && `in ${event.session}`, event.reason && `(${event.reason})`];
  print(
    ...table([
      ["state", state.filter(Boolean).join(" ")],
      ...(event.waiting ? [["waiting", event.waiting]] : []),
      ["attempts", String(event.attempts)],
      ...(event.run ? [["outcome", `${event.run.outcome ?? "none yet"} (run ${event.run.run})`]] : []),
      ...event.failedRuns.map(({ run, summary = "" }) => [`run ${run}`, `failed: ${excerpt(summary, 300)}`]),
      ...Object.entries(event.meta),
    ]),
    "",
    event.content,
    event.run?.summary && event.replies.length === 0 && `\nSummary\n${event.run.summary}`,
    event.payload && "\n--json includes the original payload.",
    ...event.replies.map(({ text, state, error }) => `\nReply (${[state, error].filter(Boolean).join(": ")})\n${text}`),
  );
}

export async function change(
  action: "retry" | "drop" | "release",
  ids: string[],
  options: JsonOption & { state?: "queued" | "parked"; source?: string },
): Promise<void> {
  const { state } = options;
  if (ids.length === 0 && !state) throw invalid(`Name the events to ${action}, or give --state parked.`);
  const result = await callHub(`${action}Events`, { ids, state, source: options.source });
  report(options, result, ({ changed }) => [`${action === "drop" ? "Dropped" : "Queued"} ${count(changed, "event")}.`]);
}

export async function mute(given: string, duration: string): Promise<void> {
  const ms = /^\s*off\s*$/i.test(duration) ? 0 : readDuration(duration);
  const { source } = await callHub("mute", { source: given, ms });
  const meanwhile = "Its events are stored, and are delivered when that ends. Urgent ones still get through.";
  print(ms > 0 ? `${source} is muted for ${describeDuration(ms)}. ${meanwhile}` : `${source} is not muted.`);
}

function readDuration(text: string): number {
  const [, n, unit = ""] =
    /^\s*(\d+(?:\.\d+)?)\s*(s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?)\s*$/i.exec(text) ?? [];
  const ms = Number(n) * (UNITS[unit.charAt(0).toLowerCase()] ?? Number.NaN);
  // A mute that is forgotten must end by itself.
  if (ms > 0 && ms <= 7 * DAY) return ms;
  throw invalid(
    `"${text}" is not a time of up to 7 days. Give a number and its unit, such as 30m, 2h or 1d, or else off.`,
  );
}
