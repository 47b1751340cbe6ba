import { answerWithParts } from "../../../base/payload-parts.ts";
import { KIB } from "../../../base/units.ts";
import type { ReadOptions } from "../provider.ts";
import { readRequest } from "./receive.ts";

/** A body of plain text is both the event's text and its payload. The payload keeps all of it. */
const MAX_TEXT_LENGTH = 256 * KIB;

export interface Job {
  options: ReadOptions;
  headers: [string, string][];
  body: Uint8Array;
}

answerWithParts(({ options, headers, body }: Job) => {
  const interpreted = readRequest(options, { headers: new Headers(headers), body });
  if (!interpreted) return { head: undefined, payload: null };
  const { payload, text, ...event } = interpreted.event;
  return { head: { ...interpreted, event: { ...event, text: text.slice(0, MAX_TEXT_LENGTH) } }, payload };
});
