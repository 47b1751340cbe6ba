import { matchesKind } from "../../base/glob.ts";
import type { IncomingEvent } from "../source.ts";
import { Fields } from "./fields.ts";
import type { WebhookOptions } from "./options.ts";
import { providerOf } from "./providers/index.ts";

/** The event for a verified payload, which it may change. Undefined for a ping. */
export function interpret(options: WebhookOptions, payload: unknown, eventHeader: string): IncomingEvent | undefined {
  const provider = providerOf(options.type);
  const event = eventHeader.replace(/[^\w.-]/g, "").slice(0, 60);
  const { kind, lines, id, refused, supersedes, repository, branch } = provider.read(
    new Fields(payload),
    event,
    options,
  );
  if (kind === "ping") return undefined;
  const wanted = options.events ?? provider.quiet ?? ["*"];
  const unwanted = matchesKind(wanted, kind) ? undefined : `${kind} is not in this source's "events".`;
  return {
    kind,
    text: lines.filter(Boolean).join("\n"),
    payload,
    keys: id ? [{ key: `id ${id}` }] : [],
    filtered: refused ?? unwanted,
    supersedes: supersedes || undefined,
    repository: repository || undefined,
    branch: branch || undefined,
  };
}
