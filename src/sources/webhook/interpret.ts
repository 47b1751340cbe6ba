import { matchesKind, sameName } from "../../base/glob.ts";
import type { IncomingEvent, IncomingMessage } from "../source.ts";
import { asMessage, isAddressed, whyIgnored } from "./forges/mentions.ts";
import type { Reading, ReadOptions } from "./provider.ts";
import { providerOf } from "./providers.ts";
import { Fields } from "./summary/fields.ts";
import { paragraph, passage } from "./summary/wording.ts";

export interface Interpreted {
  event: IncomingEvent & { keys: NonNullable<IncomingEvent["keys"]> };
  /** For a mention that can be answered on the forge. The hub gets this in place of the event. */
  message?: IncomingMessage;
  reading: Reading;
}

/** What a verified payload means. Undefined for a ping. Strangers' text is taken out of `payload` itself. */
export function interpret(options: ReadOptions, payload: unknown, kindHeader: string): Interpreted | undefined {
  const provider = providerOf(options.type);
  const reading = provider.read(new Fields(payload), kindHeader.replace(/[^\w.:/-]/g, "").slice(0, 100), options);
  const { kind } = reading;
  const refused = whyElsewhere(new Fields(payload), options) ?? reading.refused;
  if (kind === "ping") return undefined;

  const mentioned = !refused && isAddressed(reading, options);
  const isWanted = mentioned || matchesKind(options.events ?? provider.defaultEvents ?? ["*"], kind);
  const filtered =
    refused ??
    whyIgnored(reading, options, mentioned) ??
    (isWanted ? undefined : `${kind} is not in this source's "events".`) ??
    (reading.isRepeat && !options.events ? `Its run's own event reports this. To get both, set "events".` : undefined);
  // A stranger must not be able to erase an event that waits.
  const supersedes = (!refused && reading.stateOf) || undefined;
  return {
    event: {
      kind,
      text: paragraph(...reading.lines, passage(reading.prose ?? ""), reading.link ?? ""),
      payload,
      keys: reading.key ? [{ key: reading.key }] : [],
      filtered,
      senderId: reading.post?.author.id,
      supersedes,
      order: supersedes ? reading.order : undefined,
      subject: reading.subject || reading.stateOf || undefined,
      link: reading.link || undefined,
      repository: reading.repository || undefined,
      branch: reading.branch || undefined,
      code: reading.code,
    },
    reading,
    message: mentioned && !filtered && options.replyTokenEnv ? asMessage(reading) : undefined,
  };
}

function whyElsewhere(body: Fields, { repos }: ReadOptions): string | undefined {
  const path = body.text("repository.full_name", "run.repository.full_name", "project.path_with_namespace");
  if (!repos || repos.some((each) => sameName(each, path))) return undefined;
  return `${path || "Its repository"} is not in this source's "repos".`;
}
