import type { Post, ReadOptions } from "../provider.ts";
import type { Fields } from "../summary/fields.ts";

/** A signature proves that the forge sent a payload, and not who wrote the text in it. The forges' gates share these. */

/** Whether `authors` or `access allow` names this user. Digits mean an id, as anyone could register the login "123". */
export function isListed(user: Fields, { authors = [], allowed }: ReadOptions): boolean {
  const login = loginOf(user).toLowerCase();
  return [...authors, ...(allowed?.() ?? [])].some((author) =>
    /^\d+$/.test(author) ? author === user.text("id") : author.replace(/^@/, "").toLowerCase() === login,
  );
}

export const loginOf = (user: Fields): string => user.text("login", "username").replace(/[^\w.[\]-]/g, "");

export function personOf(user: Fields): Post["author"] {
  return { id: user.text("id") || loginOf(user), name: loginOf(user) };
}

export function notListed(user: Fields, what: string): string {
  return `${what} by ${loginOf(user) || "an unknown author"}, who is not in this source's "authors".`;
}
