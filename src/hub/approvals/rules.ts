import { isContainer, matchesGlob } from "../../base/index.ts";
import type { Rule } from "../../config/permissions.ts";
import { previewWarning } from "../../protocol/permission.ts";
import { mayReach, type Person } from "../access/index.ts";
import { readInput } from "./input-blocks.ts";

/** A tool call, as rules see it. */
export interface Call {
  sessionName: string;
  toolName: string;
  /** The real input as JSON, or else Claude Code's preview of it. */
  input: string;
  isPreview: boolean;
}

/** What the rules ask of one call. */
export type Demand = Pick<Rule, "quorum" | "people" | "deny" | "denyAfterMinutes">;

/**
 * The first rule that matches applies. Behind a cut or masked preview any `input` may match, so each such rule applies
 * along with the next. Otherwise a long command would slip past a strict rule by way of a milder one above it.
 */
export function demandOf(rules: readonly Rule[], { sessionName, toolName, input, isPreview }: Call): Demand {
  const isPartial = isPreview && previewWarning(input) !== undefined;
  const applying: Rule[] = [];
  for (const rule of rules) {
    if (!matches(rule.tool, [toolName]) || !matches(rule.session, [sessionName])) continue;
    const isCertain = !rule.input || (!isPartial && matchesInput(rule.input, input));
    if (isCertain || isPartial) applying.push(rule);
    if (isCertain) break;
  }
  const lists = applying.flatMap(({ people }) => (people ? [people.map(personName)] : []));
  const minutes = applying.flatMap(({ denyAfterMinutes }) => denyAfterMinutes ?? []);
  return {
    deny: applying.some(({ deny }) => deny),
    quorum: Math.max(1, ...applying.map(({ quorum }) => quorum)),
    people: lists[0]?.filter((name) => lists.every((list) => list.includes(name))),
    denyAfterMinutes: minutes.length > 0 ? Math.min(...minutes) : undefined,
  };
}

/** One spelling for each human, however it was typed. */
export const personName = (typed: string): string => typed.normalize("NFKC").trim().toLowerCase();

/** Whether a rule's `people`, if it has any, include this approver. */
export function isAmong(people: readonly string[] | undefined, { person }: Person): boolean {
  return !people || people.some((name) => personName(name) === person);
}

/** How many towards a quorum these accounts make. Above 1, only those that name their person count. */
export function headcount(accounts: readonly Pick<Person, "person">[], quorum: number): number {
  return quorum > 1 ? new Set(accounts.flatMap(({ person }) => person ?? [])).size : Math.min(accounts.length, 1);
}

/** The rules that today's approvers could never satisfy. */
export function ruleFaults(rules: readonly Rule[], approvers: readonly Person[]): string[] {
  return rules.flatMap(({ deny, quorum, people, session = ["*"] }, i) => {
    if (deny || (quorum === 1 && !people)) return [];
    const named = approvers.filter((approver) => isAmong(people, approver));
    const reaching = (name: string): Person[] =>
      named.filter((each) => name.includes("*") || mayReach(each.sessions, name));
    const able = Math.min(...session.map((name) => headcount(reaching(name), quorum)));
    if (able >= quorum) return [];
    return (
      `permissions.rules[${i}] has a quorum of ${quorum}${people ? ` among ${people.join(", ")}` : ""}, which can never ` +
      `be met: ${able} could approve. Change the rule, or name approvers with --person in \`switchboard access allow\` ` +
      "or `switchboard sender add`."
    );
  });
}

/** Claude Code folds white space in a preview, so it is folded everywhere. */
function matches(patterns: readonly string[] | undefined, texts: readonly string[]): boolean {
  const fold = (text: string): string => text.replace(/\s+/g, " ").trim();
  return !patterns || texts.map(fold).some((text) => patterns.some((pattern) => matchesGlob(fold(pattern), text)));
}

/** In arguments that cannot be parsed there is no telling where a text starts or ends, so a match anywhere counts. */
function matchesInput(patterns: readonly string[], input: string): boolean {
  const value = readInput(input);
  const isUnparsed = typeof value === "string" && value.trimStart().startsWith("{");
  return matches(isUnparsed ? patterns.map((pattern) => `*${pattern}*`) : patterns, [input, ...textsIn(value)]);
}

function textsIn(value: unknown): string[] {
  if (isContainer(value)) return Object.values(value).flatMap(textsIn);
  return typeof value === "string" ? [value] : [];
}
