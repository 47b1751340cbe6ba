import { count, DAY, MINUTE } from "../../../base/units.ts";
import { all, commas, dotted, type Fields, words } from "../fields.ts";
import type { Provider, Reading } from "../provider.ts";
import { anyOf, authorization, grafanaSignature, signedBody } from "../verify.ts";

const ALERTS_SHOWN = 5;

/** Long enough for a retry, and shorter than any sensible `repeat_interval`, whose repeats are meant. */
const RETRY_MS = 5 * MINUTE;

export const alertmanager: Provider = {
  verify: authorization,
  proof: "the secret as a bearer token or basic password",
  replayMs: RETRY_MS,
  read: readAlertGroup,
};

export const grafana: Provider = {
  verify: anyOf(grafanaSignature, authorization),
  proof: "the X-Grafana-Alerting-Signature header, or the secret as a bearer token or basic password",
  replayMs: RETRY_MS,
  read: readAlertGroup,
};

function readAlertGroup(body: Fields): Reading {
  const status = body.text("status") || "unknown";
  const alerts = body.list("alerts").sort((a, b) => a.text("status").localeCompare(b.text("status")));
  const total = alerts.length + (Number(body.text("truncatedAlerts")) || 0);
  const common = body.at("commonLabels");
  const summary = body.text("commonAnnotations.summary");
  const describe = (alert: Fields): string => {
    const own = (text: string): string => (text === summary ? "" : text);
    const labels = alert.at("labels").pairs((key) => Object.hasOwn(common.value ?? {}, key));
    const resolved = alert.text("status") === "resolved";
    return all`- ${words(
      alert.text("status") === status ? "" : all`[${alert.text("status")}]`,
      all`${commas(labels)}:`,
      own(alert.text("annotations.summary")),
      alert.long("annotations.description", 300),
      all`(${commas(alert.at("values").pairs())})`,
      resolved ? "" : all`since ${alert.text("startsAt").replace(/\.\d+/, "")}`,
    )}`;
  };
  const name =
    common.text("alertname") ||
    commas([...new Set(alerts.map((alert) => alert.text("labels.alertname")))]) ||
    body.text("title");
  return {
    kind: status,
    // Each notification lists all that is firing in its group.
    supersedes: body.long("groupKey", 4000),
    lines: [
      words(`Alert ${status}:`, name || "unnamed", total > 1 ? `(${count(total, "alert")})` : ""),
      summary,
      all`Labels: ${commas(common.pairs((key) => key === "alertname"))}`,
      ...alerts.slice(0, ALERTS_SHOWN).map(describe),
      alerts.length > ALERTS_SHOWN ? `and ${total - ALERTS_SHOWN} more` : "",
      all`Runbook: ${body.link("commonAnnotations.runbook_url", "alerts.0.annotations.runbook_url")}`,
      body.link("alerts.0.panelURL", "alerts.0.generatorURL", "externalURL"),
    ],
  };
}

export const sentry: Provider = {
  verify: anyOf(signedBody("sentry-hook-signature"), signedBody("sentry-app-signature")),
  proof: "the Sentry-Hook-Signature header",
  kindHeader: "sentry-hook-resource",
  idHeaders: ["request-id"],
  replayMs: RETRY_MS,
  read(body, named) {
    const key = ["issue", "event", "error", "metric_alert"].find((candidate) => body.has(`data.${candidate}`)) ?? "";
    const resource = named || (key === "event" ? "event_alert" : key) || "unknown";
    const subject = body.at(`data.${key}`);
    const action = body.text("action");
    const frame = subject.list("exception.values").at(-1)?.list("stacktrace.frames").at(-1);
    const issueId =
      key === "issue"
        ? subject.text("id")
        : subject.text("issue_id") || (/issues\/(\d+)/.exec(subject.link("issue_url"))?.[1] ?? "");
    return {
      kind: resource === "installation" ? "ping" : dotted(resource, action),
      supersedes: all`${resource} ${issueId || subject.text("alert_rule.id")}`,
      lines: [
        words(
          "Sentry",
          resource.replace("_", " "),
          action,
          all`in ${subject.text("project.slug") || body.text("data.project_slug")}`,
          all`by ${body.text("actor.name").replace(/^Sentry$/, "")}`,
        ),
        words(
          all`[${subject.text("level")}]`,
          subject.text("title") || body.text("data.description_title", "data.comment"),
          body.text("data.description_text"),
        ),
        all`At ${(frame && all`${frame.text("filename")}:${frame.text("lineno")}`) || words(subject.text("metadata.filename"), subject.text("culprit"))}`,
        commas([
          all`issue ${words(subject.text("shortId"), issueId)}`,
          all`event ${subject.text("event_id")}`,
          all`environment ${subject.text("environment")}`,
          all`rule "${body.text("data.triggered_rule")}"`,
        ]),
        subject.link("web_url", "permalink") || body.link("data.web_url"),
      ],
    };
  },
};

export const pagerduty: Provider = {
  verify: signedBody("x-pagerduty-signature", "v1"),
  proof: "the X-PagerDuty-Signature header",
  idHeaders: ["x-webhook-id"],
  replayMs: DAY,
  read(body) {
    const kind = body.text("event.event_type") || "unknown";
    const data = body.at("event.data");
    const incident = data.has("incident") ? data.at("incident") : data;
    return {
      kind: kind === "pagey.ping" ? "ping" : kind,
      id: body.text("event.id"),
      supersedes: /\.(?:triggered|acknowledged|resolved|reopened)$/.test(kind) ? incident.text("id") : undefined,
      lines: [
        words("PagerDuty", kind, all`on ${data.text("service.summary")}`, all`by ${body.text("event.agent.summary")}`),
        words(all`#${incident.text("number")}`, incident.text("title", "summary"), data.long("content", 500)),
        commas([
          all`id ${incident.text("id")}`,
          data.text("status"),
          data.text("priority.summary"),
          all`${data.text("urgency")} urgency`,
          all`assigned to ${data.text("assignees.0.summary")}`,
        ]),
        incident.link("html_url"),
      ],
    };
  },
};
