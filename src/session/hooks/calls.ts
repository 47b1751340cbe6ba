import { maskCredentials } from "../../base/index.ts";
import { excerpt } from "../../protocol/event.ts";

/** A tool call, as a hook reports it. */
export interface Call {
  tool: string;
  /** Its arguments as JSON, or "" if the hook was given none. */
  input: string;
  byAgent: boolean;
}

/** No hook reports the end of a call that Claude Code refused by itself, so old ones are dropped. */
const MAX_CALLS = 100;

/** The calls that have begun and may yet open a dialog. A relayed prompt does not say which of them it is for. */
export class CallsInProgress {
  #calls: Call[] = [];

  add(call: Call): void {
    this.remove(call);
    this.#calls = [...this.#calls, call].slice(-MAX_CALLS);
  }

  remove({ tool, input }: Call): void {
    this.#calls = this.#calls.filter((other) => other.tool !== tool || other.input !== input);
  }

  clear(spareAgents: boolean): void {
    this.#calls = this.#calls.filter(({ byAgent }) => spareAgents && byAgent);
  }

  /** Whether no call with another input could have given this preview. */
  isOnlyFit({ tool, input }: Call, preview: string): boolean {
    const rivals = this.#calls.filter((other) => other.tool === tool && other.input && other.input !== input);
    return input !== "" && !rivals.some((other) => showsInput(preview, other.input));
  }
}

/** A preview is the arguments with white space folded, characters replaced, and perhaps a part cut or masked. */
export function showsInput(preview: string, input: string): boolean {
  const letters = (text: string): string => text.replace(/\\(?:u\{\w+\}|[nrt])|[^\p{L}\p{N}]/gu, "");
  const [start = "", ...rest] = preview.split(/⋯|…|\[REDACTED\]|\(value unserializable\)/);
  return (
    input === "" || (rest.length > 0 ? letters(input).startsWith(letters(start)) : letters(input) === letters(start))
  );
}

const MAIN_ARGUMENTS = ["command", "file_path", "pattern", "url", "query", "description"].map(
  (name) => new RegExp(String.raw`"${name}": ?"((?:[^"\\]|\\u\w{4}|\\[^u]){1,1000})`),
);

/** The start of a call's command, path or the like. The input is searched and not parsed, since it may be a whole file. */
export function mainArgument(input: string): string | undefined {
  const start = MAIN_ARGUMENTS.find((pattern) => pattern.test(input))?.exec(input)?.[1];
  return start && excerpt(maskCredentials(JSON.parse(`"${start}"`)), 200);
}
