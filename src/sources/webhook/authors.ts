import type { Fields } from "./fields.ts";

export const WITHHELD = "(withheld: its author is not admitted)";

/** Digits mean a user id and never a login, as anyone could register the login "123". */
export function isListed(user: Fields, authors: readonly string[] = []): boolean {
  const login = loginOf(user).toLowerCase();
  return authors.some((author) =>
    /^\d+$/.test(author) ? author === user.text("id") : author.replace(/^@/, "").toLowerCase() === login,
  );
}

export function loginOf(user: Fields): string {
  return user.text("login", "username").replace(/[^\w.[\]-]/g, "");
}

export function notListed(user: Fields, what: string): string {
  return `${what} by ${loginOf(user) || "an unknown author"}, who is not in this source's "authors".`;
}

/** Keeps only what identifies an issue, request or comment. A list of what to remove would miss the next new field. */
export function withholdObject(body: Fields, path: string): void {
  const object = body.at(path);
  const kept = ["id", "iid", "number", "state", "html_url", "url", "author_id", "author_association"].filter((key) =>
    object.has(key),
  );
  const user = object.has("user") ? { login: loginOf(object.at("user")) } : undefined;
  body.replace(path, { ...Object.fromEntries(kept.map((key) => [key, object.at(key).value])), user, title: WITHHELD });
}

export function withholdFields(body: Fields, ...paths: string[]): void {
  for (const path of paths) body.replace(path, WITHHELD);
}

/** For a kind of event whose fields we cannot tell apart by author. */
export function withholdAllBut(body: Fields, ...keys: string[]): void {
  withholdFields(body, ...Object.keys(body.value ?? {}).filter((key) => !keys.includes(key)));
}
