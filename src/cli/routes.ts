import { readFileSync } from "node:fs";
import { Refusal } from "../base/errors.ts";
import { decodeText, readText } from "../base/files.ts";
import { isContainer, jsonOrText } from "../base/json.ts";
import { repositoryKey } from "../base/repository.ts";
import { findHome } from "../config/home.ts";
import { loadConfig } from "../config/load.ts";
import { mismatch, unknownRouteSources } from "../config/routes.ts";
import type { Config } from "../config/schema.ts";
import { findSourceName } from "../config/sources.ts";
import { interpret } from "../sources/webhook/interpret.ts";
import { PROVIDERS } from "../sources/webhook/providers/index.ts";
import { type JsonOption, report } from "./output.ts";

/** Shows what would happen to a payload, and why. Nothing is stored. */
export function testRoutes(file: string, options: JsonOption & { source?: string; event?: string }): void {
  const { config, fault } = loadConfig(findHome());
  if (fault) throw new Refusal("invalid", fault);
  const source = pickSource(config, options.source);
  const text = file === "-" ? decodeText(readFileSync(0), "The input") : readText(file);
  if (text === undefined) throw new Refusal("not-found", `There is no file ${file}. Name one that holds a JSON body.`);
  const payload = jsonOrText(text);
  if (!isContainer(payload))
    throw new Refusal("invalid", `${file} is not JSON. Save the delivery's body by itself, without its headers.`);
  const event = interpret(config.sources[source] ?? { type: "" }, payload, options.event ?? "");
  if (!event) {
    report(options, { source, kind: "ping", state: "filtered" }, () => [
      "A ping. It is answered with 200, and makes no event.",
    ]);
    return;
  }

  const reasons = event.filtered
    ? []
    : config.routes.map((route) => mismatch(route, { source, kind: event.kind, isChat: false, body: () => payload }));
  const index = reasons.indexOf(undefined);
  const route = config.routes[index];
  const reason = event.filtered ?? (route?.drop ? `Dropped by route ${index + 1}.` : undefined);
  const repository = event.repository && repositoryKey(event.repository);
  const content = route?.prompt ? `${route.prompt}\n\n${event.text}` : event.text;
  const routes = reasons
    .slice(0, route ? index + 1 : undefined)
    .map((why, i) => `Route ${i + 1} ${why ? `does not match: ${why}` : "matches"}`);
  const anySession = repository
    ? `a session in ${repository}${event.branch ? `, on ${event.branch} if there is one` : ""}`
    : "the most active session";

  report(
    options,
    {
      source,
      kind: event.kind,
      state: reason ? "filtered" : "queued",
      reason,
      routes,
      to: route?.to,
      forward: route?.forward,
      repository,
      content,
    },
    () => [
      `Source ${source}, kind ${event.kind}`,
      ...unknownRouteSources(config),
      ...routes,
      reason
        ? `Filtered: ${reason}`
        : route?.forward
          ? `Forwarded through ${route.forward}`
          : `Goes to ${route?.to ? `the session ${route.to}` : anySession}`,
      reason ? "\nIts summary:" : "\nClaude reads:",
      content,
    ],
  );
}

function pickSource({ sources }: Config, given: string | undefined): string {
  const webhooks = Object.keys(sources).filter((name) => (sources[name]?.type ?? "") in PROVIDERS);
  const name = given ? findSourceName(sources, given) : webhooks.length === 1 ? webhooks[0] : undefined;
  if (name) return name;
  throw new Refusal(
    "invalid",
    webhooks.length > 0
      ? `${given ? `No source is named ${given}. ` : ""}Say which source with --source: ${webhooks.join(", ")}`
      : "No webhook source is configured. Add one with: switchboard source add TYPE",
  );
}
