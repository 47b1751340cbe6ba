import { randomInt } from "node:crypto";
import * as z from "zod";
import { type Decision, type PermissionRequest, revealExceptEmoji } from "../protocol/permission.ts";
import type { AnsweredPrompt, PromptDetails } from "./session-messages.ts";

/** Claude's questions and plans as prompts, and the answers to them. Every kind of session asks them in this way. */

export const DIALOG_TOOLS = ["AskUserQuestion", "ExitPlanMode"];

const LETTERS = "abcdefghijkmnopqrstuvwxyz";

const questionsInput = z.looseObject({
  questions: z.array(
    z.looseObject({
      question: z.string(),
      multiSelect: z.boolean().optional(),
      options: z.array(z.looseObject({ label: z.string(), description: z.string().optional() })).default([]),
    }),
  ),
});
const planInput = z.looseObject({ plan: z.string().optional() });

/** Puts one prompt to the approvers. Resolves with undefined if it closes with no answer. */
type Ask = (request: PermissionRequest, details: PromptDetails) => Promise<AnsweredPrompt | undefined>;
type AskText = (description: string, text: string, details: PromptDetails) => ReturnType<Ask>;

/** An id of the kind that Claude Code gives to a prompt. */
export const newRequestId = (): string => Array.from({ length: 5 }, () => LETTERS[randomInt(LETTERS.length)]).join("");

/** Asks what a call to one of `DIALOG_TOOLS` wants to know. Undefined if it cannot be asked, or is not answered. */
export function askDialog(toolName: string, input: unknown, ask: Ask): Promise<Decision | undefined> {
  const askText: AskText = (description, text, details) =>
    ask({ requestId: newRequestId(), toolName, description, preview: revealExceptEmoji(text) }, details);
  return toolName === "ExitPlanMode" ? askForPlan(input, askText) : askQuestions(input, askText);
}

async function askQuestions(input: unknown, ask: AskText): Promise<Decision | undefined> {
  const { data } = questionsInput.safeParse(input);
  if (!data) return undefined;
  const answers: [string, string][] = [];
  for (const [i, { question, multiSelect = false, options }] of data.questions.entries()) {
    const description = data.questions.length > 1 ? `Question ${i + 1} of ${data.questions.length}` : "";
    const choices = options.map(({ label, description: detail = "" }) => ({ label, detail }));
    const answer = await ask(description, question, { question: { choices, multiSelect } });
    if (answer?.behavior !== "allow" || answer.text === undefined)
      return answer && { behavior: "deny", message: `The user declined to answer. ${answer.text ?? ""}`.trim() };
    answers.push([question, answer.text]);
  }
  return { behavior: "allow", updatedInput: { ...data, answers: Object.fromEntries(answers) } };
}

async function askForPlan(input: unknown, ask: AskText): Promise<Decision | undefined> {
  const { data } = planInput.safeParse(input);
  // Nobody should approve a plan that they cannot read.
  if (!data?.plan) return undefined;
  const answer = await ask("", data.plan, { isPlan: true });
  // An approval has no field for words, but Claude reads the plan as it was approved.
  const plan = answer?.text ? `${data.plan}\n\nThe user approved this plan, and added: ${answer.text}` : data.plan;
  if (answer?.behavior === "allow") return { behavior: "allow", updatedInput: { ...data, plan } };
  return answer && { behavior: "deny", message: `The user did not approve the plan. ${answer.text ?? ""}`.trim() };
}
