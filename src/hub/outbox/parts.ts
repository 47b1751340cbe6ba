import { MINUTE, withDeadline } from "../../base/index.ts";
import { formatterOf } from "../../sources/markup.ts";
import type { Source } from "../../sources/source.ts";
import type { Passage } from "../../text/passage.ts";
import type { Part } from "../../text/split.ts";
import { nextStepOf } from "../sources/running-source.ts";

/** The passages as this platform's messages. The Markdown parser loads only once a platform needs it. */
export async function partsFor(source: Source, passages: readonly Passage[]): Promise<Part[]> {
  const { split } = await import("../../text/split.ts");
  return split(passages, formatterOf(source.markup), source.limits?.text);
}

/** Calls the platform with the part's markup, and once more with plain text if the markup is refused. */
export async function withPlainFallback<Result>(
  part: Part,
  call: (text: string, plain: boolean, signal: AbortSignal) => Promise<Result>,
): Promise<Result> {
  try {
    return await withDeadline(5 * MINUTE, (signal) => call(part.text, false, signal));
  } catch (error) {
    if (nextStepOf(error) !== "as-plain") throw error;
    return withDeadline(MINUTE, (signal) => call(part.plain, true, signal));
  }
}
