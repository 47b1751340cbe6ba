import type { Behavior } from "../../protocol/permission.ts";
import type { Vote } from "./policy.ts";
import type { Prompt } from "./prompt-table.ts";

/** What someone said to a prompt. */
export interface Said {
  requestId: string;
  behavior?: Behavior;
  /** With an allow: remember it for exact repeats. */
  always?: boolean;
  /** The choices that they picked for a question, counted from 0. */
  choices?: number[];
  /** Their own words, which are never read as a choice: a reason, an answer, or a comment on a plan. */
  text?: string;
  /** What followed "answer ID" in a chat, where numbers stand for choices. */
  words?: string;
}

const INVISIBLE = "\\p{Default_Ignorable_Code_Point}";
const WORD = `([\\p{L}${INVISIBLE}]{1,20})`;
const GAP = `[\\s${INVISIBLE}]{0,20}`;
const WORD_AND_ID = new RegExp(`^${GAP}${WORD}\\s${GAP}${WORD}(?![\\p{N}\\p{L}\\p{M}])(.*)$`, "su");

/** Evens out what a keyboard changes unasked: width, case and invisible marks. */
export function fold(text: string): string {
  return text.replace(new RegExp(INVISIBLE, "gu"), "").normalize("NFKC").toLowerCase().trim();
}

/** Reads "yes ID", "always ID", "no ID REASON" or "answer ID WORDS". An allow must be the whole message. */
export function parseSaid(message: string): Said | undefined {
  const [, first = "", id = "", rest = ""] = WORD_AND_ID.exec(message.trim()) ?? [];
  const [word, requestId] = [fold(first), fold(id)];
  if (!/^[a-km-z]{5}$/.test(requestId)) return undefined;
  const isWhole = /^[\s.!。।۔]*$/.test(fold(rest));
  if (isWhole && (word === "y" || word === "yes")) return { requestId, behavior: "allow" };
  if (isWhole && word === "always") return { requestId, behavior: "allow", always: true };
  const isNo = word === "n" || word === "no";
  if (isWhole && isNo) return { requestId, behavior: "deny" };

  const words = rest.replace(/^[.,:;!?。，、：；！？،]*\s*(?:[-–—]\s+)?/, "");
  if (!words) return undefined;
  if (isNo) return { requestId, behavior: "deny", text: words };
  return word === "answer" ? { requestId, words } : undefined;
}

export function parseButton(data: string): { promptId: number; said: Said } | undefined {
  const [, id, requestId, choice] = /^(\d{1,15}):([a-z]{5}):(allow|deny|always|\d)$/.exec(data) ?? [];
  if (!requestId || !choice) return undefined;
  const said: Said = /\d/.test(choice)
    ? { requestId, choices: [Number(choice) - 1] }
    : { requestId, behavior: choice === "deny" ? "deny" : "allow", always: choice === "always" };
  return { promptId: Number(id), said };
}

/** A yes or a no, with at most two more words. */
export function looksLikeAnswer(text: string): boolean {
  const pattern = /^(?:y|yes|n|no|ok|okay|allow|always|approve|deny)[.,!。]*(?:\s+\S+){0,2}$/;
  return text.length < 60 && pattern.test(fold(text));
}

export type Answer = Pick<Vote, "behavior" | "always" | "text">;

/** Undefined if this is no answer to this prompt. Words alone never allow a call or a plan. */
export function toAnswer({ question, isPlan }: Prompt, said: Said): Answer | undefined {
  const { behavior, always } = said;
  const text = (said.text ?? said.words)?.trim() || undefined;
  if (behavior === "deny") return { behavior, text };
  if (!question) {
    if (behavior) return { behavior, always, text: isPlan ? text : undefined };
    return isPlan && text ? { behavior: "deny", text } : undefined;
  }

  const typed = typedChoices(said.words, question.choices.length);
  const picked = [...new Set(said.choices ?? typed)];
  const labels = picked.flatMap((i) => question.choices[i]?.label ?? []);
  if (labels.length < picked.length || (labels.length > 1 && !question.multiSelect)) return undefined;
  const parts = typed || !text ? labels : [...labels, text];
  return parts.length > 0 ? { behavior: "allow", always, text: parts.join(", ") } : undefined;
}

/** A number that is no choice, as for "how many?", is the person's own answer. */
function typedChoices(words: string | undefined, choices: number): number[] | undefined {
  const numbers = /^\d(?:[\s,、]+\d)*$/.exec(fold(words ?? ""))?.[0].match(/\d/g);
  const indexes = numbers?.map((n) => Number(n) - 1);
  return indexes?.every((i) => i >= 0 && i < choices) ? indexes : undefined;
}
