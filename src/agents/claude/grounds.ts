import { stripVTControlCharacters } from "node:util";
import * as z from "zod";

const text = z.string().optional().catch(undefined);
/** A mark in a form that we do not know still counts. */
const mark = z.boolean().nullish().catch(true);

/** The fields of Claude Code's `can_use_tool` request that say why it asks. */
export const groundsFields = z.object({
  title: text,
  decision_reason: text,
  decision_reason_type: text,
  blocked_path: text,
  matched_ask_rule: z.object({ tool_name: text, rule_content: text }).nullish().catch({}),
  suppress_always_allow_rule: mark,
  requires_user_interaction: mark,
  auto_mode_unchecked: mark,
  permission_suggestions: z.array(z.unknown()).optional().catch(undefined),
});

/** Why Claude Code asks. */
export interface Grounds {
  /** In words, which may hold the model's own. */
  reasons: string[];
  /** A person must answer each time, so no approval is remembered or reused. */
  asksEachTime: boolean;
}

export function readGrounds(fields: z.output<typeof groundsFields>): Grounds {
  const { title, decision_reason: reason, decision_reason_type: type, blocked_path: path } = fields;
  const { matched_ask_rule: rule } = fields;
  const isByRule = Boolean(rule) || type === "rule";
  // An ask rule that matches one part of `a && b` is not reported. Its only sign is that no allow rule is suggested.
  const mayHideRule = type === "subcommandResults" && !fields.permission_suggestions?.length;
  const isMarked = fields.suppress_always_allow_rule || fields.requires_user_interaction || fields.auto_mode_unchecked;
  const ruleName = rule?.tool_name ? `: ${rule.tool_name}${rule.rule_content ? `(${rule.rule_content})` : ""}` : ".";
  const reasons = [
    ...[title, reason].map((words) => words && stripVTControlCharacters(words).trim()),
    path && `It reaches the path ${path}`,
    isByRule && `An ask rule in its settings matches${ruleName}`,
    mayHideRule && !isByRule && !reason && "A part of this command needs approval each time.",
  ];
  return {
    reasons: [...new Set(reasons.flatMap((each) => each || []))],
    asksEachTime: Boolean(isByRule || mayHideRule || isMarked),
  };
}
