import { messageOf } from "../../src/base/errors.ts";

const BROWSER_FAILED = "The browser could not do that. Reload the page and try again.";

/** Why something failed, for a person. The browser's own errors are written for programmers. */
export function describeFailure(error: unknown): string {
  return error instanceof Error && error.name !== "Error" && error.name !== "Refusal"
    ? BROWSER_FAILED
    : messageOf(error);
}

/** The hub refuses bad input as "CALL: FIELD: FAULT; FIELD: FAULT", in the words of its schemas. */
export function describeBadInput(call: string, message: string): string {
  if (!message.startsWith(`${call}: `)) return message;
  const faults = message.slice(call.length + 2).split(/; (?=[\w.]+: )/);
  return [...new Set(faults.map(describeFault))].join(" ");
}

function describeFault(text: string): string {
  const [, path = "", fault = text] = /^([\w.]+): (.*)$/s.exec(text) ?? [];
  const field = path.split(".").findLast((key) => !/^\d+$/.test(key)) ?? "request";
  const [, most, unit] = /^Too big: .*<=(\d+) (characters|items)/.exec(fault) ?? [];
  if (most)
    return `Too long for “${field}”, which takes up to ${most} ${unit === "items" ? "entries" : unit}. Shorten it.`;
  if (/^(?:Invalid|Too big|Too small|Unrecognized)/.test(fault))
    return `The hub cannot use that value for “${field}”. Check what you typed and the page's address, or reload.`;
  return `${fault.charAt(0).toUpperCase()}${fault.slice(1).replace(/\.$/, "")}.`;
}
