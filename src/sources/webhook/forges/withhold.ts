import { isContainer } from "../../../base/index.ts";
import { Fields } from "../summary/fields.ts";
import { loginOf } from "./authors.ts";

export const WITHHELD = "(withheld: its author is not admitted)";

/** The text, or "" if the gate took it out. */
export const unlessWithheld = (text: string): string => (text.startsWith(WITHHELD.slice(0, 12)) ? "" : text);

/** What identifies an issue, request or comment, and is written by the forge itself. */
const IDENTITY = [
  ...["id", "iid", "number", "html_url", "url", "author_id", "author_association"],
  ...["state", "action", "type", "merged", "confidential", "review_comments"],
];

/** Keeps only what identifies it. A list of what to remove would miss the next new field. */
export function withholdObject(body: Fields, path: string): void {
  const object = body.at(path);
  const kept = IDENTITY.filter((key) => object.has(key) && !isContainer(object.at(key).value));
  body.replace(path, {
    ...Object.fromEntries(kept.map((key) => [key, object.at(key).value])),
    ...(object.has("user") && { user: { login: loginOf(object.at("user")) } }),
    ...(object.has("pull_request") && { pull_request: {} }),
    title: WITHHELD,
  });
}

export function withholdFields(body: Fields, ...paths: string[]): void {
  for (const path of paths) body.replace(path, WITHHELD);
}

/** Withholds each of an object's own fields that `isSuspect` picks. */
export function withholdWhere({ value }: Fields, isSuspect: (key: string, value: unknown) => boolean): void {
  if (!isContainer(value)) return;
  for (const key of Object.keys(value)) if (value[key] !== null && isSuspect(key, value[key])) value[key] = WITHHELD;
}

/** For a kind of event whose fields we cannot tell apart by author. */
export function withholdAllBut(body: Fields, ...keys: string[]): void {
  withholdWhere(body, (key) => !keys.includes(key));
}

/** Anyone can write anything in their own profile, and a payload repeats it wherever they appear. */
export function withholdProfiles(value: unknown, admits: (user: Fields) => boolean): void {
  if (!isContainer(value)) return;
  if ("id" in value && ("login" in value || "username" in value) && !admits(new Fields(value))) {
    for (const key of ["name", "full_name", "login_name", "email", "description", "location", "website"])
      if (value[key]) value[key] = WITHHELD;
  }
  for (const inner of Object.values(value)) withholdProfiles(inner, admits);
}
