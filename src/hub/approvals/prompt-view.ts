import { MINUTE } from "../../base/index.ts";
import { previewWarning, restoreHidden, revealExceptEmoji } from "../../protocol/permission.ts";
import { sourceText } from "../../text/passage.ts";
import { type InputBlock, inputBlocks } from "./input-blocks.ts";
import type { Assessment } from "./policy.ts";
import type { Prompt } from "./prompt-table.ts";

/** All that an approver is shown of a prompt, in a chat or in the console. */
export interface PromptView
  extends Pick<Prompt, "id" | "card" | "question" | "isPlan" | "repeated" | "delivery" | "outcome" | "openedAt"> {
  requestId: string;
  title: string;
  description: string;
  askedBy: string[];
  /** Why Claude Code asks. Never treat it as markup. */
  reasons: string[];
  /** For a question or a plan, one text block. */
  blocks: InputBlock[];
  warning?: string;
  /** The names of those whose yes counts so far. */
  votes: string[];
  needed: number;
  offersAlways: boolean;
  /** When a rule will deny it. */
  denyAt?: number;
}

export const oneLine = (text: string): string => revealExceptEmoji(restoreHidden(text)).replace(/\s+/g, " ");

/** Whether it is a question or a plan, as against a tool call. */
export function isDialog({ question, isPlan }: Pick<Prompt, "question" | "isPlan">): boolean {
  return Boolean(question || isPlan);
}

export function blocksOf(prompt: Prompt): InputBlock[] {
  const { toolName, preview, description } = prompt.request;
  if (prompt.card)
    return prompt.card.passages.map((passage) =>
      "language" in passage
        ? { kind: "diff", path: "", text: passage.code }
        : { kind: "text", text: sourceText([passage]) },
    );
  // A plan is shown as it was written, since rendering its Markdown could hide part of it.
  return isDialog(prompt) ? [{ kind: "text", text: preview }] : inputBlocks(toolName, preview, description);
}

export function promptTitle({ sessionName, request, question, isPlan, leavesSandbox, card }: Prompt): string {
  const wish = [
    question && "has a question",
    isPlan && "wants its plan approved",
    card && `wants to publish change ${card.change}`,
    leavesSandbox && "wants to run a command OUTSIDE the sandbox",
    `wants to use ${oneLine(request.toolName)}`,
  ].find(Boolean);
  return `Session ${sessionName} ${wish} (id ${request.requestId})`;
}

export function viewOf(prompt: Prompt, { demand, yeses, offersAlways }: Assessment): PromptView {
  const { id, request, question, isPlan, repeated, delivery, outcome, openedAt, askedBy = [], reasons = [] } = prompt;
  return {
    ...{ id, card: prompt.card, isPlan, repeated, delivery, outcome, openedAt, askedBy, reasons, offersAlways },
    requestId: request.requestId,
    title: promptTitle(prompt),
    description: oneLine(request.description),
    blocks: blocksOf(prompt),
    question: question && {
      ...question,
      choices: question.choices.map(({ label, detail }) => ({ label: oneLine(label), detail: oneLine(detail) })),
    },
    warning: warningOf(prompt),
    votes: yeses.map(({ name }) => name),
    needed: demand.quorum,
    denyAt: demand.denyAfterMinutes && openedAt + demand.denyAfterMinutes * MINUTE,
  };
}

function warningOf(prompt: Prompt): string | undefined {
  const { preview } = prompt.request;
  if (!prompt.digest && !isDialog(prompt)) return previewWarning(preview);
  const warnings = [
    prompt.leavesSandbox &&
      "It runs with the owner's rights, as does whatever it starts, such as tests that Claude has written.",
    preview.includes("[REDACTED]") && "What looks like a credential is masked here.",
  ];
  return warnings.filter(Boolean).join(" ") || undefined;
}
