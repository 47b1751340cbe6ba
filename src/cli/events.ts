import { Refusal } from "../base/errors.ts";
import { oneOf } from "../base/fields.ts";
import { readPayload, writePayload } from "../base/json.ts";
import { count, describeDuration } from "../base/units.ts";
import { validate } from "../base/validate.ts";
import type { EventDetail } from "../hub/api/events.ts";
import { EVENT_STATES } from "../hub/events/event.ts";
import { excerpt } from "../protocol/event.ts";
import { callHub, withHub } from "./client.ts";
import { type JsonOption, print, report, table } from "./output.ts";

export async function list(
  options: JsonOption & { state?: string; source?: string; search?: string; limit?: number },
): Promise<void> {
  const { source, search, limit = options.json ? 100_000 : 50 } = options;
  const state = validate(oneOf(...EVENT_STATES).optional(), options.state, "--state");
  const events = await callHub("listEvents", { state, source, search, limit });
  report(options, events, () => {
    if (events.length === 0) return [`No ${state ? `${state} ` : ""}events.`];
    const rows = events.map(({ id, state, source, at, summary, reason }) => [
      id,
      state,
      source,
      describeDuration(Date.now() - Date.parse(at)),
      reason ? `${summary} (${reason})` : summary,
    ]);
    return table([["ID", "STATE", "SOURCE", "AGE", "TEXT"], ...rows]);
  });
  if (events.length === limit) console.error(`These are the newest ${limit}. --limit shows more.`);
}

/** The event, with all of its payload as JSON text. */
export function fetchEvent(id: string): Promise<Omit<EventDetail, "payload"> & { payloadText?: string }> {
  return withHub(async (hub) => {
    const { payload, ...event } = await hub.call("showEvent", { id });
    if (!payload) return event;
    let payloadText = payload.text;
    while (payloadText.length < payload.length)
      payloadText += (await hub.call("readPayload", { id, offset: payloadText.length })).text;
    return { ...event, payloadText };
  });
}

export async function show(id: string, options: JsonOption): Promise<void> {
  if (options.json) {
    const { payloadText, ...whole } = await fetchEvent(id);
    return console.log(writePayload({ ...whole, payload: payloadText && readPayload(payloadText) }, 2));
  }
  const event = await callHub("showEvent", { id });
  print(
    ...table([
      [
        "state",
        [event.state, event.session && `in ${event.session}`, event.reason && `(${event.reason})`]
          .filter(Boolean)
          .join(" "),
      ],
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
  if (ids.length === 0 && !state) throw new Refusal("invalid", `Name the events to ${action}, or give --state parked.`);
  const result = await callHub(`${action}Events`, { ids, state, source: options.source });
  report(options, result, ({ changed }) => [`${action === "drop" ? "Dropped" : "Queued"} ${count(changed, "event")}.`]);
}
