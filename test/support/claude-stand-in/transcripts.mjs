import { readFileSync } from "node:fs";

export const pathOf = (name) => new URL(`../../fixtures/transcripts/${name}.jsonl`, import.meta.url);

export const readTranscript = (name) => readFileSync(pathOf(name), "utf8").trim().split("\n").map(JSON.parse);

/** The real client explains a prompt from its own analysis of the command, which the stand-in does not attempt. */
export function withoutReasons(frame) {
  if (frame.request?.subtype !== "can_use_tool") return frame;
  const { description, permission_suggestions, decision_reason, decision_reason_type, blocked_path, ...request } =
    frame.request;
  return { ...frame, request };
}
