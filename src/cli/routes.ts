import { readFileSync } from "node:fs";
import { decodeText, invalid, notFound, readText, repositoryKey } from "../base/index.ts";
import { isContainer, jsonOrText, readPayload } from "../base/json.ts";
import { findHome } from "../config/home.ts";
import { loadConfig } from "../config/load.ts";
import { bodyOfText, mismatch, unknownRouteSources, unknownRouteTargets } from "../config/routes.ts";
import type { Config } from "../config/schema.ts";
import { findSourceName } from "../config/sources.ts";
import type { IncomingEvent } from "../sources/source.ts";
import { type Interpreted, interpret, PROVIDERS } from "../sources/webhook/interpret.ts";
import { fetchEvent } from "./events.ts";
import { type JsonOption, report } from "./output.ts";

const PING = "A ping. It is answered with 200, and makes no event.";

type Options = JsonOption & { source?: string; event?: string };

/** What a source would hand to the hub. `event` is left out for a ping. */
interface Trial {
  source: string;
  event?: IncomingEvent;
  isChat: boolean;
}

/** Shows what would happen to a payload in a file, or to a stored event if it came now, and why. Nothing is stored. */
export async function testRoutes(fileOrId: string, options: Options): Promise<void> {
  const { config, fault } = loadConfig(findHome());
  if (fault) throw invalid(fault);
  const text = fileOrId === "-" ? decodeText(readFileSync(0), "The input") : readText(fileOrId);
  const trial =
    text === undefined ? await tryStored(config, fileOrId, options) : tryFile(config, fileOrId, text, options);
  if (trial.event) explain(config, trial, trial.event, options);
  else report(options, { source: trial.source, kind: "ping", state: "filtered" }, () => [PING]);
}

function tryFile(config: Config, file: string, text: string, options: Options): Trial {
  const source = pickSource(config, options.source);
  const payload = jsonOrText(text);
  if (!isContainer(payload))
    throw invalid(`${file} is not JSON. Save the delivery's body by itself, without its headers.`);
  return trialOf(source, interpret(config.sources[source] ?? { type: "" }, payload, options.event ?? ""));
}

async function tryStored(config: Config, id: string, options: Options): Promise<Trial> {
  if (!/^[\w-]+$/.test(id))
    throw notFound(`There is no file ${id}. Name one that holds a JSON body, or give an event's id.`);
  const stored = await fetchEvent(id);
  const source = options.source ? pickSource(config, options.source) : stored.source;
  const { content, meta, payloadText } = stored;
  const entry = config.sources[source];
  if (!entry || !(entry.type in PROVIDERS) || payloadText === undefined) {
    // What is stored starts with the prompt of the route that it took.
    const lead = config.routes.map(({ prompt }) => `${prompt}\n\n`).find((each) => content.startsWith(each)) ?? "";
    const text = content.slice(lead.length);
    const payload = payloadText === undefined ? bodyOfText(text) : readPayload(payloadText);
    const isChat = Boolean(stored.chat);
    return { source, event: { text, kind: isChat ? undefined : meta.event, payload }, isChat };
  }
  // The header that named the kind is not stored. It was absent, the kind's first part, or all of it.
  const kind = meta.event ?? "";
  const headers = options.event ? [options.event] : ["", kind.replace(/\..*/, ""), kind];
  const readings = headers.map((header) => interpret(entry, readPayload(payloadText), header));
  return trialOf(source, readings.find((reading) => reading?.event.kind === kind) ?? readings.at(-1));
}

function trialOf(source: string, interpreted: Interpreted | undefined): Trial {
  if (!interpreted?.message) return { source, event: interpreted?.event, isChat: false };
  const { text, repository, branch } = interpreted.message;
  return { source, event: { text, repository, branch, payload: bodyOfText(text) }, isChat: true };
}

function explain(config: Config, { source, isChat }: Trial, event: IncomingEvent, options: Options): void {
  const reasons = event.filtered
    ? []
    : config.routes.map((route) => mismatch(route, { source, kind: event.kind, isChat, body: () => event.payload }));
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
  const { to, forward } = route ?? {};
  const destination = forward ? `Forwarded through ${forward}` : `Goes to ${to ? `the session ${to}` : anySession}`;
  const state = reason ? "filtered" : "queued";

  report(options, { source, kind: event.kind, state, reason, routes, to, forward, repository, content }, () => [
    `Source ${source}, ${isChat ? "a chat message" : `kind ${event.kind ?? "unknown"}`}`,
    ...unknownRouteSources(config),
    // Without projects, every route leads to a terminal session.
    ...(Object.keys(config.projects).length > 0 ? unknownRouteTargets(config) : []),
    ...routes,
    reason ? `Filtered: ${reason}` : destination,
    reason ? "\nIts summary:" : "\nClaude reads:",
    content,
  ]);
}

function pickSource({ sources }: Config, given: string | undefined): string {
  const webhooks = Object.keys(sources).filter((name) => (sources[name]?.type ?? "") in PROVIDERS);
  const name = given ? findSourceName(sources, given) : webhooks.length === 1 ? webhooks[0] : undefined;
  if (name) return name;
  throw invalid(
    webhooks.length > 0
      ? `${given ? `No source is named ${given}. ` : ""}Say which source with --source: ${webhooks.join(", ")}`
      : "No webhook source is configured. Add one with: switchboard source add TYPE",
  );
}
