export type Behavior = "allow" | "deny";

export interface Verdict {
  requestId: string;
  behavior: Behavior;
}

/** A tool call that waits for approval. Its text is written by the model: escape it wherever you show it. */
export interface PermissionRequest {
  requestId: string;
  toolName: string;
  description: string;
  /** The arguments, as display text. This is what an approver needs to see. */
  preview: string;
}

/** Reads `yes abcde` or `n ABCDE`. The verdict must be the whole message. */
export function parseVerdict(text: string): Verdict | undefined {
  const [, word, id] = /^(y|yes|n|no)\s+([a-km-z]{5})$/i.exec(text.trim()) ?? [];
  if (!word || !id) return undefined;
  return { requestId: id.toLowerCase(), behavior: /^y/i.test(word) ? "allow" : "deny" };
}

const HIDDEN = /(?![\n\t])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]/gu;

/** Spells out characters that could hide or reorder part of a command. Clients before 2.1.211 pass them through. */
export function revealHidden(text: string): string {
  return text.toWellFormed().replace(HIDDEN, (char) => `\\u{${char.codePointAt(0)?.toString(16)}}`);
}

/** Trying the thousands of standard emoji takes microseconds, so the lookahead rules out most places first. */
// biome-ignore lint/complexity/useRegexLiterals: A literal with the v flag needs a newer compile target.
const EMOJI_SEQUENCE = new RegExp("(?=\\p{Emoji}[\\p{Emoji_Component}--\\p{ASCII}])(\\p{RGI_Emoji})", "v");

/** As `revealHidden`, but the joiners and selectors inside a standard emoji stay as they are. */
export function revealExceptEmoji(text: string): string {
  // An emoji has no ASCII in it but a keycap's first character, so ordinary text need not be looked at.
  return text.replace(/[#*\d]?[^\t\n -~]+/g, (run) => {
    if (revealHidden(run) === run) return run;
    const pieces = run.split(EMOJI_SEQUENCE);
    return pieces.map((piece, i) => (i % 2 === 1 ? piece : revealHidden(piece))).join("");
  });
}

/** Undoes `revealHidden`, so that a preview can be parsed. An escaped backslash starts no escape. */
export function restoreHidden(text: string): string {
  return text.replace(/\\\\|\\u\{([0-9a-f]{1,5})\}/g, (spelled, hex?: string) => {
    const char = hex ? String.fromCodePoint(Number.parseInt(hex, 16)) : "";
    return revealHidden(char) === spelled ? char : spelled;
  });
}

/** The most characters of a tool's input that a prompt holds. A model can hardly write more in one call. */
export const MAX_INPUT_LENGTH = 256 * 1024;

/** Cuts a preview that is over the limit, and marks the cut as Claude Code marks its own. */
export function limitPreview(preview: string): string {
  if (preview.length <= MAX_INPUT_LENGTH) return preview;
  const kept = preview.slice(0, MAX_INPUT_LENGTH - 50);
  return `${kept}⋯ ${preview.length - kept.length} code points elided ⋯`;
}

/** Warns when Claude Code left something out of a preview, so that nobody approves what they could not read. */
export function previewWarning(preview: string): string | undefined {
  const cutByOldClient = preview.length <= 201 && /(?:…|\.\.\.)$/.test(preview);
  if (cutByOldClient || /⋯ [\d,]+ code points? elided ⋯|\(value unserializable\)/.test(preview))
    return "Claude Code cut this preview. The terminal shows the whole call.";
  return preview.includes("[REDACTED]") ? "Claude Code masked part of this preview." : undefined;
}

/** The answer to a request for permission, as a hook or a host gives it. */
export type Decision = { behavior: "allow"; updatedInput: object } | { behavior: "deny"; message: string };
