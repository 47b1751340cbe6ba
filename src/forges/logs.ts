import { stripVTControlCharacters } from "node:util";
import { KIB } from "../base/index.ts";

const KEPT_LENGTH = 64 * KIB;
/** The time that begins each line, with GitLab's number of the stream, and GitLab's marks around a section. */
const TIMES = /^\d{4}-\d\d-\d\dT[\d:.]+Z(?: \d\d[OE][ +]| |$)|section_(?:start|end):\d+:\S*\r/gm;

/** The end of a log of any size, as a terminal would leave it, without the times. */
export async function readLogEnd(body: AsyncIterable<Uint8Array>): Promise<string> {
  const decoder = new TextDecoder();
  let raw = "";
  for await (const chunk of body) raw = (raw + decoder.decode(chunk, { stream: true })).slice(-4 * KEPT_LENGTH);
  const plain = stripVTControlCharacters(endOf(raw, 4 * KEPT_LENGTH - 1));
  const lines = plain.replace(TIMES, "").split("\n");
  // A progress bar redraws its line after each carriage return.
  const drawn = lines.map((line) => line.trimEnd().split("\r").at(-1));
  return endOf(drawn.join("\n").trim(), KEPT_LENGTH);
}

/** Cuts between lines, or else words, since half of a secret would not be masked. */
export function endOf(text: string, length: number): string {
  return text.length > length ? text.slice(-length).replace(/^.{0,500}\n|^\S*/, "") : text;
}
