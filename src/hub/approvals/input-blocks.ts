import { diffLines } from "diff";
import { attempt, isContainer, jsonOrText, writePayload } from "../../base/index.ts";
import { restoreHidden, revealExceptEmoji } from "../../protocol/permission.ts";

/** A part of a tool's input, ready to show. All of its text is the model's: never treat it as markup. */
export type InputBlock =
  | { kind: "command"; text: string }
  /** Each line of `text` starts with "+", "-" or a space. */
  | { kind: "diff"; path: string; text: string }
  | { kind: "file"; path: string; text: string }
  | { kind: "fields"; fields: { name: string; value: string }[] }
  | { kind: "text"; text: string };

/** Past this many changed lines, a diff takes too long to find, and the old and new texts are shown whole. */
const MAX_CHANGED_LINES = 500;

/** The input's value, or its text if it is not JSON, as a preview need not be. */
export const readInput = (input: string): unknown => attempt(() => jsonOrText(restoreHidden(input))) ?? input;

/** The input as what it is: a command, an edit, a file, and then every other argument. Nothing is left out. */
export function inputBlocks(toolName: string, input: string, description: string): InputBlock[] {
  const value = readInput(input);
  const squeeze = (text: string): string => text.replace(/\s/g, "");
  // Parsing would drop one of two arguments with the same name.
  if (!isContainer(value) || Array.isArray(value) || squeeze(writePayload(value)) !== squeeze(restoreHidden(input)))
    return [{ kind: "text", text: input }];

  const rest = new Map(Object.entries(value));
  const take = (...names: string[]): string[] | undefined => {
    const texts = names.map((name) => rest.get(name));
    if (!texts.every((text) => typeof text === "string")) return undefined;
    for (const name of names) rest.delete(name);
    return texts.map(revealExceptEmoji);
  };
  const main = mainBlock(toolName, take);
  if (rest.get("description") === description) rest.delete("description");
  const fields = [...rest].map(([name, each]) => ({
    name: onOneLine(revealExceptEmoji(name)),
    value: revealExceptEmoji(typeof each === "string" ? each : writePayload(each, 2)),
  }));
  return [...(main ? [main] : []), ...(fields.length > 0 ? [{ kind: "fields", fields } as const] : [])];
}

function mainBlock(toolName: string, take: (...names: string[]) => string[] | undefined): InputBlock | undefined {
  if (toolName === "Bash" || toolName === "PowerShell") {
    const [text] = take("command") ?? [];
    return text === undefined ? undefined : { kind: "command", text };
  }
  if (toolName === "Write") {
    const [path, text = ""] = take("file_path", "content") ?? [];
    return path === undefined ? undefined : { kind: "file", path: onOneLine(path), text };
  }
  const [path, before = "", after = ""] = (toolName === "Edit" && take("file_path", "old_string", "new_string")) || [];
  return path === undefined ? undefined : { kind: "diff", path: onOneLine(path), text: diffOf(before, after) };
}

function diffOf(before: string, after: string): string {
  // With a line break added to both, one that only either had shows as a line of its own.
  const [old, fresh] = [`${before}\n`, `${after}\n`];
  const changes = diffLines(old, fresh, { maxEditLength: MAX_CHANGED_LINES }) ?? [
    { value: old, added: false, removed: true },
    { value: fresh, added: true, removed: false },
  ];
  const marked = changes.map(({ value, added, removed }) =>
    value.replace(/[^\n]*\n/g, `${added ? "+" : removed ? "-" : " "}$&`),
  );
  return marked.join("").slice(0, -1);
}

const onOneLine = (text: string): string => text.replaceAll("\n", "\\u{a}");
