import { DAY } from "../../../base/index.ts";
import type { Provider } from "../provider.ts";
import { signedBody } from "../request/verify.ts";
import { all, commas, words } from "../summary/fields.ts";
import { outline } from "../summary/outline.ts";

const INCIDENT_STATES = /^incident\.(?:triggered|acknowledged|unacknowledged|resolved|reopened)$/;

export const pagerduty: Provider = {
  verify: signedBody("x-pagerduty-signature", "v1"),
  proof: "the X-PagerDuty-Signature header",
  idHeaders: ["x-webhook-id"],
  replayMs: DAY,
  read(body) {
    const kind = body.text("event.event_type") || "unknown";
    const data = body.at("event.data");
    // A note, a responder or a status update is an object of its own, which points to its incident.
    const incident = data.has("incident") ? data.at("incident") : data;
    const isIncident = data.has("title");
    return {
      kind: kind === "pagey.ping" ? "ping" : kind,
      key: all`id ${body.text("event.id")}`,
      subject: incident.text("id"),
      stateOf: INCIDENT_STATES.test(kind) ? incident.text("id") : undefined,
      order: body.time("event.occurred_at") || undefined,
      lines: [
        words("PagerDuty", kind, all`on ${data.text("service.summary")}`, all`by ${body.text("event.agent.summary")}`),
        words(all`#${incident.text("number")}`, incident.text("title", "summary")),
        commas([
          all`id ${incident.text("id")}`,
          incident.text("status"),
          data.text("priority.summary"),
          all`${data.text("urgency")} urgency`,
          all`assigned to ${data.text("assignees.0.summary")}`,
        ]),
        ...(isIncident ? [] : outline(data, ["id", "type", "incident", "summary", "content"]).lines),
      ],
      prose: data.whole("content"),
      link: incident.link("html_url"),
    };
  },
};
