import { describeDuration, describeSize, joinLines, KIB } from "../../base/index.ts";
import { cutToBytes, excerpt } from "../../protocol/event.ts";
import type { PermissionRequest } from "../../protocol/permission.ts";
import type { Button } from "../../sources/source.ts";
import { type Passage, sourceText } from "../../text/passage.ts";
import type { AuditEntry } from "../access/audit.ts";
import { type InputBlock, inputBlocks } from "./input-blocks.ts";
import type { Prompt } from "./prompt-table.ts";
import { blocksOf, type PromptView } from "./prompt-view.ts";

/** How a prompt reads in a chat. */

export const ANSWER_AT_TERMINAL = "This id was used before in its session, so answer at the terminal.";

/** A whole file could otherwise become hundreds of messages. */
const MAX_BLOCK_BYTES = 32 * KIB;

export function howToAnswer({ requestId: id, repeated, question, isPlan, offersAlways }: PromptView): string {
  if (repeated) return ANSWER_AT_TERMINAL;
  if (question)
    return `Reply "answer ${id} ${question.multiSelect ? "1,2" : "1"}", or "answer ${id}" and your own words.`;
  const always = offersAlways ? ` "always ${id}" also allows exact repeats, for up to 8 hours.` : "";
  return `Reply "yes ${id}" or "no ${id}"${isPlan ? `, or "answer ${id}" and what to change` : ""}.${always}`;
}

export function describeVotes({ votes, needed }: PromptView): string {
  return `${votes.length} of ${needed} approvals${votes.length > 0 ? `: ${votes.join(", ")}` : " so far"}.`;
}

/** The tool and its input, unescaped, so that a search of the audit log finds a command as it would be typed. */
export function describeCall(prompt: Prompt): string {
  return `${prompt.request.toolName}: ${sourceText(blocksOf(prompt).flatMap(blockPassages))}`;
}

/** The audit log's entry for a prompt that has opened. */
export function describeOpening(request: PermissionRequest, call: string, askedBy: string[] = []): string {
  const { requestId, description } = request;
  // Before the call, which may be cut.
  const askers = askedBy.length > 0 ? ` (asked for by ${askedBy.join("; ")})` : "";
  return `${requestId}${askers} ${call}${description && ` (${description})`}`;
}

/** An audit entry's text for people, which shows a call in the same way whichever release recorded it. */
export function readableDetail({ detail, request }: AuditEntry): string {
  if (!request) return detail;
  const { toolName, description, preview } = request;
  const input = sourceText(inputBlocks(toolName, preview, description).flatMap(blockPassages));
  return describeOpening(request, `${toolName}: ${input}`);
}

/** One line, for a list of prompts. */
export function summarize(view: PromptView): string {
  const input = excerpt(sourceText(view.blocks.flatMap(blockPassages)), 200);
  const notes = [describeReasons(view), view.needed > 1 && describeVotes(view)];
  return [`${view.title}: ${input}`, ...notes.flatMap((note) => (note ? `(${note})` : []))].join(" ");
}

function describeReasons({ reasons }: PromptView): string | undefined {
  return reasons.length > 0 ? `Why Claude Code asks: ${reasons.join(" · ")}` : undefined;
}

/** Once the prompt has closed, its outcome stands where the instructions were. */
export function promptPassages(view: PromptView): Passage[] {
  const { question, askedBy, needed, denyAt, openedAt, outcome } = view;
  const lines = (...each: (string | false | undefined)[]): Passage => ({ text: joinLines(each) });
  const input = view.card?.passages ?? view.blocks.flatMap(blockPassages);
  const choices = question?.choices.map(({ label, detail }, i) => `${i + 1}. ${label}${detail && `: ${detail}`}`);
  return [
    lines(view.title, view.description),
    ...(choices ? [lines(sourceText(input), ...choices)] : input.flatMap(withinLimit)),
    lines(
      describeReasons(view),
      view.warning,
      askedBy.length > 0 && `Asked for by ${askedBy.join("; ")}.`,
      !outcome && needed > 1 && describeVotes(view),
      !outcome && denyAt !== undefined && `It is denied unless approved within ${describeDuration(denyAt - openedAt)}.`,
      outcome ?? howToAnswer(view),
    ),
  ];
}

function blockPassages(block: InputBlock): Passage[] {
  switch (block.kind) {
    case "command":
      return [{ code: block.text, language: "sh" }];
    case "diff":
      // A card's diff has no one path.
      return [...(block.path ? [{ text: `Edit ${block.path}` }] : []), { code: block.text, language: "diff" }];
    case "file":
      return [{ text: `Write ${block.path}` }, block.text ? { code: block.text } : { text: "(an empty file)" }];
    case "fields":
      // Later lines are indented, so that a value cannot pose as another argument.
      return [{ code: block.fields.map(({ name, value }) => `${name}: ${value.replaceAll("\n", "\n  ")}`).join("\n") }];
    case "text":
      return [{ code: block.text }];
  }
}

function withinLimit(passage: Passage): Passage[] {
  if (!("code" in passage) || Buffer.byteLength(passage.code) <= MAX_BLOCK_BYTES) return [passage];
  const left = describeSize(Buffer.byteLength(passage.code) - MAX_BLOCK_BYTES);
  return [
    { ...passage, code: cutToBytes(passage.code, MAX_BLOCK_BYTES) },
    { text: `Another ${left} is NOT shown here. Read it in the console, or with: switchboard approvals --json` },
  ];
}

export function promptButtons({ id, requestId, repeated, question, offersAlways }: PromptView): Button[] | undefined {
  if (repeated || question?.multiSelect || question?.choices.length === 0) return undefined;
  const button = (label: string, choice: string): Button => ({ label, data: `${id}:${requestId}:${choice}` });
  if (question)
    return question.choices.slice(0, 5).map(({ label }, i) => button(excerpt(label, 60) || `${i + 1}`, `${i + 1}`));
  return ["Allow", "Deny", ...(offersAlways ? ["Always"] : [])].map((label) => button(label, label.toLowerCase()));
}
