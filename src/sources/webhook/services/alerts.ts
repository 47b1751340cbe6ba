import { count, MINUTE } from "../../../base/index.ts";
import type { Provider, Reading } from "../provider.ts";
import { anyOf, authorization, grafanaSignature } from "../request/verify.ts";
import { all, commas, type Fields, indented, words } from "../summary/fields.ts";

const ALERTS_SHOWN = 5;
const LABELS_SHOWN = 30;

export const alertmanager: Provider = {
  verify: authorization,
  proof: "the secret as a bearer token or basic password",
  takesPassword: () => true,
  // Long enough for a retry, and shorter than any sensible `repeat_interval`, whose repeats are meant.
  replayMs: 5 * MINUTE,
  read: readAlertGroup,
};

export const grafana: Provider = {
  ...alertmanager,
  verify: anyOf(grafanaSignature, authorization),
  proof: "the X-Grafana-Alerting-Signature header, or the secret as a bearer token or basic password",
};

function readAlertGroup(body: Fields): Reading {
  const status = body.text("status") || "unknown";
  const isResolved = (alert: Fields): number => Number(alert.at("status").value === "resolved");
  const alerts = body.list("alerts").sort((a, b) => isResolved(a) - isResolved(b));
  const total = body.number("alerts.length") + body.number("truncatedAlerts");
  const shown = Math.min(alerts.length, ALERTS_SHOWN);
  const name =
    body.text("commonLabels.alertname") ||
    commas([...new Set(alerts.map((alert) => alert.text("labels.alertname")))]) ||
    body.text("title");
  return {
    kind: status,
    ...identify(body),
    lines: [
      words(`Alert ${status}:`, name || "unnamed", total > 1 ? `(${count(total, "alert")})` : ""),
      body.text("commonAnnotations.summary"),
      all`Labels: ${labelList(body.at("commonLabels").pairs((key) => key === "alertname"))}`,
      ...alerts.slice(0, shown).map((alert) => describeAlert(alert, body)),
      total > shown ? `and ${total - shown} more` : "",
      all`Runbook: ${body.link("commonAnnotations.runbook_url", "alerts.0.annotations.runbook_url")}`,
    ],
    link: body.link("alerts.0.panelURL", "alerts.0.generatorURL", "externalURL"),
  };
}

/**
 * Each notification lists all that is firing in its group, so a later one replaces an earlier one. But staging and
 * production can use the same group key, and even the same address. The labels of the oldest alert tell them apart,
 * and stay the same while the group grows. When it started tells one outbreak from the next.
 */
function identify(body: Fields): Pick<Reading, "stateOf" | "order" | "subject"> {
  if (!body.whole("groupKey")) return {};
  const subject = words(body.text("externalURL"), body.text("orgId"), body.whole("groupKey").slice(0, 4000));
  const starts = body.list("alerts").map((alert) => ({ alert, start: alert.time("startsAt") }));
  const [oldest] = starts.sort((a, b) => a.start - b.start);
  const labels = oldest?.alert.has("labels") ? oldest.alert.at("labels") : body.at("commonLabels");
  return { subject, stateOf: words(subject, labels.pairs().sort().join()), order: oldest?.start || undefined };
}

/** Leaves out what the whole group has in common. */
function describeAlert(alert: Fields, group: Fields): string {
  const own = (path: string, groupPath: string): string =>
    alert.text(path) === group.text(groupPath) ? "" : alert.text(path);
  const common = new Set(group.at("commonLabels").keys());
  return all`- ${words(
    all`[${own("status", "status")}]`,
    all`${labelList(alert.at("labels").pairs((key) => common.has(key)))}:`,
    own("annotations.summary", "commonAnnotations.summary"),
    indented(alert.whole("annotations.description", "annotations.message"), 300),
    all`(${commas(alert.at("values").pairs())})`,
    alert.text("status") === "resolved" ? "" : all`since ${alert.text("startsAt").replace(/\.\d+/, "")}`,
  )}`;
}

/** How bad it is comes first, so that it is never among those left out. */
function labelList(pairs: string[]): string {
  const rank = (pair: string): number => (/^(?:severity|priority)=/i.test(pair) ? 0 : 1);
  const ranked = pairs.sort((a, b) => rank(a) - rank(b));
  return commas(ranked, LABELS_SHOWN);
}
