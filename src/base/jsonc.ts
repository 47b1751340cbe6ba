import * as jsonc from "jsonc-parser";
import { invalid, raise } from "./errors.ts";
import { readText, writeText } from "./files.ts";

const LENIENT = { allowTrailingComma: true, allowEmptyContent: true };

/** Parses JSON with comments. A syntax error or a repeated key is refused with its line. An empty file is `{}`. */
export function parseJsonc(text: string, path: string): unknown {
  const refuse = (line: number, column: number, cause: string): never =>
    raise(invalid(`${path}, line ${line + 1}, column ${column + 1}: ${cause}`));
  const keysByObject: Set<string>[] = [];
  const visitor: jsonc.JSONVisitor = {
    onObjectBegin: () => void keysByObject.push(new Set()),
    onObjectEnd: () => void keysByObject.pop(),
    onObjectProperty: (key, _offset, _length, line, column) => {
      if (keysByObject.at(-1)?.has(key)) refuse(line, column, `"${key}" appears twice. Keep one.`);
      keysByObject.at(-1)?.add(key);
    },
    onError: (code, _offset, _length, line, column) => {
      const cause = jsonc.printParseErrorCode(code).replace(/\B[A-Z]/g, " $&");
      refuse(line, column, `${cause.toLowerCase()}. Fix the JSON there; keys and text take straight double quotes.`);
    },
  };
  jsonc.visit(text, visitor, LENIENT);
  return isBlank(text) ? {} : jsonc.parse(text, [], LENIENT);
}

/** Whether the text holds nothing but white space and comments. */
export const isBlank = (text: string): boolean => jsonc.stripComments(text).trim() === "";

export const readJsonc = (path: string): unknown => parseJsonc(readText(path) ?? "", path);

/** The text with one value set, or removed if undefined. Everything else stays, comments included. */
export function withValue(text: string, at: jsonc.JSONPath, value: unknown, isArrayInsertion = false): string {
  const indent = /^[ \t]+(?=")/m.exec(text)?.[0] ?? "  ";
  const hasTabs = indent.includes("\t");
  const formattingOptions = { insertSpaces: !hasTabs, tabSize: hasTabs ? 4 : indent.length };
  return jsonc.applyEdits(text, jsonc.modify(text, at, value, { formattingOptions, isArrayInsertion }));
}

export function editJsonc(path: string, at: jsonc.JSONPath, value: unknown): void {
  const text = readText(path) || "{}\n";
  parseJsonc(text, path);
  writeText(path, withValue(text, at, value));
}
