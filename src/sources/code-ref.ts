import * as z from "zod";
import { maybe, section, wholeNumber } from "../base/fields.ts";
import type { CodeRef } from "./source.ts";

/** All zeros is git's way to say that there is no commit. */
const HASH = /^(?!0+$)(?:[\da-f]{40}|[\da-f]{64})$/;
const REF = /^refs\/(?:(?:heads|tags)\/.+|(?:pull|merge-requests)\/[1-9]\d*\/head)$/;
/** The rules of `git check-ref-format`. */
const REFUSED_BY_GIT = /[\p{Cc} ~^:?*[\\]|\.\.|@\{|\/[/.]|\.lock(?:\/|$)|[/.]$/u;

const commit = z.string().trim().toLowerCase().regex(HASH, "give a full hash, of 40 or 64 hex digits");
const isRef = (name: string): boolean => name.length <= 1000 && REF.test(name) && !REFUSED_BY_GIT.test(name);
const REFS = "refs/heads/B, refs/tags/T, refs/pull/N/head or refs/merge-requests/N/head";
const ref = z.string().refine(isRef, `give a full ref that git accepts: ${REFS}`);
const pullRequest = wholeNumber(1);

/** These values become arguments of git. */
export const codeRefSchema: z.ZodType<CodeRef> = section({ commit, ref, pullRequest }).partial();

const validParts = z.object({ commit: maybe(commit), ref: maybe(ref), pullRequest: maybe(pullRequest) });

/** The parts that are valid, if any. A forge does not send a refused delivery again, so a bad part is only left out. */
export function validCode(given: { [Part in keyof CodeRef]?: string }): CodeRef | undefined {
  const code = validParts.parse(given);
  return Object.values(code).some(Boolean) ? code : undefined;
}
