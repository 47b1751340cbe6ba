import { messageOf } from "../../base/errors.ts";
import type { Formatter } from "../../text/formatter.ts";
import { SourceError } from "../source.ts";
import { synchronous } from "./results.ts";

/** Stands in for text that could not be formatted. Unicode reserves it for a program's own use. */
const FAILED = "\uffff";

/**
 * A formatter that never throws. Unescaped text must not go out as markup, so a failure leaves a mark in the text,
 * by which `refuseIfFailed` has that one message sent as plain text.
 */
export function guardFormatter(formatter: Formatter, fault: (text: string) => void): Formatter {
  const attempt = (name: string, format: () => unknown): string => {
    try {
      const text = synchronous(name, format());
      if (typeof text === "string") return text;
      throw new TypeError("It must return a string.");
    } catch (error) {
      fault(`${name}() failed, so a message goes as plain text: ${messageOf(error)}`);
      return FAILED;
    }
  };
  return {
    escape: (text, inCode) => attempt("markup.escape", () => formatter.escape(text, inCode)),
    wrap: (mark, inner) =>
      inner.includes(FAILED) ? FAILED : attempt("markup.wrap", () => formatter.wrap(mark, inner)),
    maxMarks: formatter.maxMarks,
  };
}

export function refuseIfFailed(text: string, plain: boolean): void {
  if (!plain && text.includes(FAILED)) throw new SourceError("The source's formatter failed.", "as-plain");
}
