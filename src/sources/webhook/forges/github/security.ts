import type { Summary } from "../../provider.ts";
import { all, commas, type Fields, words } from "../../summary/fields.ts";

/** The actions that change an alert's state. */
const STATES = /^(?:created?|(?:auto_)?(?:dismiss|reopen)(?:ed)?|fixed|resolved?|reintroduced|\w+_by_user)$/;

/** GitHub's alerts and advisories. Undefined for any other event. */
export function summariseSecurity(body: Fields, event: string, where: string): Summary | undefined {
  const key = ["alert", "security_advisory", "repository_advisory"].find((candidate) => body.has(candidate));
  if (!key) return undefined;
  const alert = body.at(key);
  const advisory = alert.has("security_advisory") ? alert.at("security_advisory") : alert;
  const flaw = alert.at("security_vulnerability", "vulnerabilities.0");
  const instance = alert.at("most_recent_instance");
  const subject = all`${event} ${body.text("repository.full_name")} ${alert.text("number", "id")}`;
  const severity = advisory.text("severity", "rule.security_severity_level", "rule.severity");
  const noun = event.replace(/^security_/, "").replaceAll("_", " ");
  const title = advisory.text("summary", "rule.description", "secret_type_display_name", "secret_type");
  const place = all`At ${instance.text("location.path")}:${instance.text("location.start_line")}`;
  return {
    subject,
    stateOf: event.endsWith("_alert") && STATES.test(body.text("action")) ? subject : undefined,
    order: alert.time("updated_at") || undefined,
    lines: [
      words(`Security ${noun}`, all`#${alert.text("number")}`, body.text("action"), where),
      words(all`[${severity}]`, title),
      words(
        all`Package: ${flaw.text("package.name") || alert.text("dependency.package.name", "affected_package_name")}`,
        flaw.text("vulnerable_version_range") || alert.text("affected_range"),
        all`in ${alert.text("dependency.manifest_path")}`,
        all`(fixed in ${flaw.text("first_patched_version.identifier", "patched_versions") || alert.text("fixed_in")})`,
      ),
      words(place, instance.text("message.text")),
      all`At ${words(body.text("location.details.path", "location.type"), all`line ${body.text("location.details.start_line")}`)}`,
      commas([
        advisory.text("ghsa_id", "rule.id"),
        advisory.text("cve_id", "external_identifier"),
        instance.text("ref"),
        all`reason: ${alert.text("dismissed_reason", "dismiss_reason", "resolution")}`,
      ]),
    ],
    link:
      alert.link("html_url", "external_reference") || all`https://github.com/advisories/${advisory.text("ghsa_id")}`,
  };
}
