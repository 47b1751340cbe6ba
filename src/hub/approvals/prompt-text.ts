import { previewWarning } from "../../protocol/permission.ts";
import type { Button } from "../../sources/source.ts";
import type { Passage } from "../../text/passage.ts";
import type { Prompt } from "../store/prompts.ts";

export const ANSWER_AT_TERMINAL = "This id was used before in its session, so answer at the terminal.";

const oneLine = (text: string): string => text.replace(/\s+/g, " ");

export function promptTitle({ sessionName, request }: Prompt): string {
  return `Session ${sessionName} wants to use ${oneLine(request.toolName)} (id ${request.requestId})`;
}

/** Once the prompt has closed, its outcome stands where the instructions were. */
export function promptPassages(prompt: Prompt): Passage[] {
  const { requestId, description, preview } = prompt.request;
  const howToAnswer = prompt.repeated ? ANSWER_AT_TERMINAL : `Reply "yes ${requestId}" or "no ${requestId}".`;
  const ending = [previewWarning(preview), prompt.outcome ?? howToAnswer].filter(Boolean).join("\n");
  return [{ text: `${promptTitle(prompt)}\n${oneLine(description)}` }, { code: preview }, { text: ending }];
}

export function promptButtons(prompt: Prompt): Button[] | undefined {
  if (prompt.repeated) return undefined;
  const target = `${prompt.id}:${prompt.request.requestId}`;
  return [
    { label: "Allow", data: `${target}:allow` },
    { label: "Deny", data: `${target}:deny` },
  ];
}

export function parseButton(data: string): { promptId: number; code: string; choice: string } | undefined {
  const [, id, code, choice] = /^(\d{1,15}):([a-z]{5}):(\w+)$/.exec(data) ?? [];
  return id && code && choice ? { promptId: Number(id), code, choice } : undefined;
}
